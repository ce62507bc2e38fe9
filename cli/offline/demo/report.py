"""The demo's final report. Every figure is read from the daemon."""

from pydantic import BaseModel

from mc3d.cli.output.console import print_table, say
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.status import DriftStatus, RiskStatus, TrafficStatus


class RoundReport(BaseModel):
    """The stream's status after one round of traffic."""

    name: str
    calibration_id: int | None
    traffic: TrafficStatus | None
    risk: RiskStatus | None
    drift: DriftStatus | None
    monitor_said: list[str]
    """The round's warnings, alarms and new heads."""
    recalibration: Calibration | None

    def cells(self) -> list[str]:
        """Return the round's row of the table."""
        traffic, risk = self.traffic, self.risk
        return [
            self.name,
            str(self.calibration_id),
            f"{traffic.acceptance:.0%}" if traffic else "",
            f"{traffic.deferral:.0%}" if traffic else "",
            f"{risk.estimate:.0%} ({risk.lower:.0%} to {risk.upper:.0%})" if risk else "",
            self.recalibration.trigger if self.recalibration else "",
        ]


class DemoReport(BaseModel):
    """The reports of all the rounds, with the target risk."""

    alpha: float
    rounds: list[RoundReport]

    def print(self) -> None:
        """Print a table of the rounds, and explain it."""
        say()
        header = ["traffic", "calibration", "accepted", "deferred", "risk (95%)", "trigger"]
        print_table(header, [report.cells() for report in self.rounds])
        say()
        say(
            f"Risk is the share of all pairs that got a wrong verdict. The target is {100 * self.alpha:g}%, on average."
        )
        if not any(report.recalibration for report in self.rounds):
            say("There was no alarm, so the first calibration stayed.")
        if any(report.risk and report.risk.lower > self.alpha for report in self.rounds):
            say("When the traffic changes, the risk can exceed the target until audits' labels reveal the change.")
        say("Next: `mc3d init`, then `mc3d serve`.")
