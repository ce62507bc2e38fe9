"""Printing why a pair got its verdict, and how two calibrations differ."""

from mc3d.cli.output.console import number, percent, print_table, say
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.head_wording import learner_sentences
from mc3d.daemon.records.operations import Explanation, Vote


def print_explanation(explanation: Explanation) -> None:
    """Print a pair's verdict, each expert's score, and the rule that led from the scores to the verdict."""
    decision, calibration = explanation.decision, explanation.calibration
    say(f"Pair {decision.id}, stream {decision.stream} ({decision.state}): {decision.verdict}, {decision.reason}.")
    _print_votes(explanation)
    if decision.shortened:
        say(f"Part of the context was left out for {' and '.join(decision.shortened)}.")
    if calibration is None:
        say("No calibration was in force, so there was no threshold to pass.")
    else:
        _print_rule(calibration, decision, len(explanation.votes))
    if decision.reason == "segment":
        say(
            f"The panel said {explanation.panel_verdict}, but the pair is in a segment whose risk was above α. "
            "Such pairs are deferred until audits clear the segment. `mc3d events` shows which segment, and when."
        )
    elif explanation.panel_verdict != decision.verdict:
        say(f"The panel said {explanation.panel_verdict}, but the stream was deferring every pair.")
    label = f"the label {explanation.label}" if explanation.label else "no label"
    say(f"It is {'an' if decision.audit else 'not an'} audit, and has {label}.")


def _print_votes(explanation: Explanation) -> None:
    calibration = explanation.calibration
    weighted = bool(calibration and calibration.weights)
    rows = []
    for vote in explanation.votes:
        row = [vote.expert, _score(vote, explanation.decision)]
        if weighted:
            row.append(number(vote.contribution, ""))
        else:
            row += _threshold_and_vote(vote, calibrated=bool(calibration))
        rows.append(row)
    last_columns = ["weight × logit"] if weighted else ["threshold", "vote"]
    print_table(["expert", "score", *last_columns], rows)


def _print_rule(calibration: Calibration, decision: Decision, expert_count: int) -> None:
    if calibration.weights:
        needs = "the last column's sum"
    elif calibration.strategy == "average":
        needs = "the mean score"
    else:
        needs = f"{expert_count // 2 + 1} of {expert_count} on one side"
    say(
        "A positive score prefers A. "
        f"Calibration {calibration.id} ({calibration.strategy}) needs {needs} past the threshold."
    )
    for sentence in learner_sentences(calibration):
        say(sentence)
    if calibration.level:
        say(
            f"It was fitted at {number(calibration.level)}, below α = {calibration.alpha:g}, to pay back earlier "
            "errors above α. That can only make its threshold stricter."
        )
    if decision.skipped:
        say(f"No score from {' or '.join(decision.skipped)} could have changed the verdict.")
    if decision.margin is not None or not decision.skipped:
        say(f"The margin is {number(decision.margin, 'missing')}, against t = {number(calibration.t)}.")
    if calibration.tie_share and decision.margin is not None and abs(decision.margin) == calibration.t:
        say(f"That is a tie. {percent(calibration.tie_share)} of ties are accepted, by a draw from the pair's id.")


def _score(vote: Vote, decision: Decision) -> str:
    if vote.expert in decision.skipped:
        return "skipped"
    return number(vote.score, f"none ({vote.failure})" if vote.failure else "none")


def _threshold_and_vote(vote: Vote, *, calibrated: bool) -> list[str]:
    threshold = f"±{number(vote.threshold)}" if calibrated else ""
    if vote.vote == "defer":
        return [threshold, "no vote"]
    return [threshold, vote.vote or ""]
