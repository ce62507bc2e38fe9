"""Why a pair got its verdict, and how two calibrations differ, in a terminal."""

from mc3d.cli.output.console import number, percent, print_table, say
from mc3d.daemon.records.calibrations import Preview, Trial
from mc3d.daemon.records.operations import Explanation, Vote


def print_explanation(found: Explanation) -> None:
    decision, made = found.decision, found.calibration
    say(f"Pair {decision.id}, stream {decision.stream} ({decision.state}): {decision.verdict}, {decision.reason}.")
    weighed = bool(made and made.weights)
    rows = [
        [
            vote.expert,
            "skipped"
            if vote.expert in decision.skipped
            else number(vote.score, f"none ({vote.failure})" if vote.failure else "none"),
            *([number(vote.contribution, "")] if weighed else _threshold_and_vote(vote, calibrated=bool(made))),
        ]
        for vote in found.votes
    ]
    print_table(["expert", "score", *(["weight × logit"] if weighed else ["threshold", "vote"])], rows)
    if made is None:
        say("No calibration was in force, so there was no threshold to pass.")
    else:
        needs = "the mean score" if made.strategy == "average" else f"{len(rows) // 2 + 1} of {len(rows)} on one side"
        needs = "the last column's sum" if weighed else needs
        say(f"A positive score prefers A. Calibration {made.id} ({made.strategy}) needs {needs} past the threshold.")
        if decision.skipped:
            say(f"No score from {' or '.join(decision.skipped)} could have changed the verdict.")
        if decision.margin is not None or not decision.skipped:
            say(f"The margin is {number(decision.margin, 'missing')}, against t = {number(made.t)}.")
        if made.tie_share and decision.margin is not None and abs(decision.margin) == made.t:
            say(f"That is a tie. {percent(made.tie_share)} of ties are accepted, by a draw from the pair's id.")
    label = f"the label {found.label}" if found.label else "no label"
    if found.panel_verdict != decision.verdict:
        say(f"The panel said {found.panel_verdict}, but the stream was deferring every pair.")
    say(f"It is {'an' if decision.audit else 'no'} audit, and has {label}.")


def _threshold_and_vote(vote: Vote, *, calibrated: bool) -> list[str]:
    said = {"defer": "no vote", None: ""}.get(vote.vote, vote.vote or "")
    return [f"±{number(vote.threshold)}" if calibrated else "", said]


def print_preview(preview: Preview) -> None:
    old, new = _cells(preview.old) if preview.old else {}, _cells(preview.new)
    heading = f"now ({preview.old.calibration.id})" if preview.old else "now"
    print_table(["", heading, "new"], [[name, old.get(name, ""), value] for name, value in new.items()])
    say("Acceptance and risk are on the new calibration's own labels, which flatters it. Nothing was changed.")


def _cells(trial: Trial) -> dict[str, str]:
    made = trial.calibration
    thresholds = {f"threshold of {name}": number(value) for name, value in made.thresholds.items()}
    figures = {"acceptance": percent(trial.acceptance), "risk": percent(trial.risk)}
    return {"labels": str(made.n), "t": number(made.t)} | thresholds | figures
