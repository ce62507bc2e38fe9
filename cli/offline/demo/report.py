"""What the demo found. Every figure is read from the daemon."""

from pydantic import BaseModel

from mc3d.cli.output.console import print_table, say
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.status import DriftStatus, RiskStatus, TrafficStatus


class RoundReport(BaseModel):
    name: str
    calibration_id: int | None
    traffic: TrafficStatus | None
    risk: RiskStatus | None
    drift: DriftStatus | None
    monitor_said: list[str]
    """The round's warnings and alarms."""
    recalibration: Calibration | None

    def cells(self) -> list[str]:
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
    alpha: float
    rounds: list[RoundReport]

    def print(self) -> None:
        say()
        header = ["traffic", "calibration", "accepted", "deferred", "risk (95%)", "trigger"]
        print_table(header, [found.cells() for found in self.rounds])
        say()
        say(
            f"Risk is the share of all pairs that got a wrong verdict. The target is {100 * self.alpha:g}%, on average."
        )
        if not any(found.recalibration for found in self.rounds):
            say("There was no alarm, so the first calibration stayed.")
        if any(found.risk and found.risk.lower > self.alpha for found in self.rounds):
            say("No calibration holds for changed traffic until labels show the change. That is what audits are for.")
        say("Next: `mc3d init`, then `mc3d serve`.")
