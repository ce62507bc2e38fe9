"""Printing what a recalibration would change, and what to do when it changes nothing."""

from mc3d.cli.output.console import number, percent, print_table, say, with_interval
from mc3d.daemon.records.calibrations import Preview, Trial
from mc3d.daemon.records.status import StreamStatus

INSTEAD = (
    "If the traffic has changed, run `mc3d mark-change`, with `--since TIME` if you know when. "
    "Otherwise label more audits, or add labelled pairs with `mc3d import`."
)


def print_preview(preview: Preview) -> None:
    """Print the calibration in force beside the one that `recalibrate` would make."""
    if not preview.changes_verdicts:
        say(f"A recalibration would change no verdict: the labels give the same thresholds again. {INSTEAD}")
    old = _cells(preview.old) if preview.old else {}
    new = _cells(preview.new)
    heading = f"now ({preview.old.calibration.id})" if preview.old else "now"
    rows = [[name, old.get(name, ""), value] for name, value in new.items()]
    rows.append(["measured risk", _served_risk(preview), "not known until it serves"])
    print_table(["", heading, "new"], rows)
    say(
        "The measured risk is of the verdicts that were served. Both acceptances are on the new calibration's labels. "
        "Nothing was changed."
    )


def why_still_stale(stream: StreamStatus) -> str:
    """Return why a recalibration does not help a stale stream, and what does."""
    effect = "Every pair is still deferred" if stream.withholds else "Verdicts still have no promise"
    return (
        f"{effect}: a calibration on old labels leaves the stream stale. Label the audits of recent pairs, or add "
        "recent labelled pairs with `mc3d import`."
    )


def _cells(trial: Trial) -> dict[str, str]:
    calibration = trial.calibration
    thresholds = {f"threshold of {name}": number(value) for name, value in calibration.thresholds.items()}
    acceptance = {"acceptance": percent(trial.acceptance)}
    head = {"head": str(calibration.head.id)} if calibration.head else {}
    return head | {"labels": str(calibration.n), "t": number(calibration.t)} | thresholds | acceptance


def _served_risk(preview: Preview) -> str:
    old = preview.old
    if not old or old.risk is None:
        return "not measured"
    return with_interval(old.risk, old.risk_lower, old.risk_upper)
