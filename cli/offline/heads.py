"""Teaching a head on a file, and using the one in a saved calibration."""

import time
from typing import NamedTuple

import numpy as np

from mc3d.cli.offline.calibrate import refusal
from mc3d.cli.offline.panel_scores import PanelScores
from mc3d.cli.offline.score_table import require_logits
from mc3d.cli.output.console import percent
from mc3d.crc.heads import Featured, Head
from mc3d.crc.lessons import FEWEST_CONVERSATIONS, FEWEST_LESSONS, Learned, Voters, learn
from mc3d.crc.obstacles import obstacle_in
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.heads import HeadRecord, head_fingerprint

SPARE_LABELS = FEWEST_LESSONS * 3 // 2
"""The labels beyond `calibration.minimum` that make a head likely. Whole conversations teach, so a few are lost."""


class FileCalibration(NamedTuple):
    """A calibration of a panel with a learned expert, and a sentence on what came of teaching it."""

    calibration: Calibration
    outcome: str


def learn_from_file(pairs: Featured, untaught: Voters, terms: Terms, minimum: int) -> Learned:
    """Divide, teach and calibrate as for an import. If keeping `minimum` labels leaves too few to teach, halve them."""
    return learn(pairs, untaught, terms, minimum if len(pairs) >= minimum + SPARE_LABELS else 1)


def calibrate_with_head(scores: PanelScores, terms: Terms, minimum: int) -> FileCalibration:
    """Teach a head on some of the rows, which must be labelled A or B, and calibrate on the rest if it does better."""
    require_logits(scores.rows, scores.in_rows, "weighted")
    pairs, fingerprints, now = scores.featured(), scores.fingerprints(), time.time()
    voters, rule, proposal = learn_from_file(pairs, scores.untaught, terms, minimum)
    head = None
    if proposal and voters.head:
        pairs = pairs.take(~np.isin(pairs.group, proposal.conversations))
        head = HeadRecord.of(proposal, pairs, terms, fingerprints, now)
        head.coefficients = voters.head.coefficients.tolist()
        outcome = (
            f"Expert {head.expert} has a head, taught on {head.labels} labels. Of the {len(pairs)} other pairs, which "
            f"set the threshold, the panel accepts {percent(head.acceptance)} with it and "
            f"{percent(head.acceptance_without)} without."
        )
    elif proposal:
        outcome = _without_a_head(voters, f"the one taught on {len(proposal.keys)} labels was not clearly better")
    else:
        outcome = _without_a_head(
            voters,
            f"teaching takes {FEWEST_LESSONS} labelled pairs that it can read, from {FEWEST_CONVERSATIONS} "
            "conversations, besides those that set the threshold",
        )
    if obstacle := obstacle_in(voters.scored(pairs), rule.strategy):
        raise refusal(obstacle, len(pairs))
    deciding = {name: fingerprints[name] for name in voters.names if name in fingerprints}
    stream = scores.rows[0].pair.stream_name
    return FileCalibration(Calibration.of(rule, now, deciding, stream=stream, trigger="file", head=head), outcome)


def without_coefficients(calibration: Calibration) -> Calibration:
    """Return the calibration as it may be printed."""
    head = calibration.head and calibration.head.model_copy(update={"coefficients": None})
    return calibration.model_copy(update={"head": head})


def voters_of(calibration: Calibration) -> Voters:
    """Return the experts that decide by a saved calibration, with its head. Raises if that is missing or damaged."""
    rule, head = calibration.rule, calibration.head
    if not head:
        return Voters(rule.experts)
    if head.coefficients is None:
        raise Problem(
            f"The calibration names a head for expert {head.expert}, but does not hold it. A daemon keeps its heads, "
            "and --json prints none. Omit --calibration to ask the daemon, or use a file from `mc3d calibrate --out`."
        )
    is_intact = head.fingerprint == head_fingerprint(calibration.fingerprints.get(head.expert, ""), head.coefficients)
    if not is_intact or head.expert not in rule.weights:
        raise Problem("The calibration's head is damaged. Write it again with `mc3d calibrate --out`.")
    taught = Head(rule.experts.index(head.expert), np.array(head.coefficients), rule.coefficients)
    return Voters(rule.experts, head.expert, taught)


def _without_a_head(voters: Voters, reason: str) -> str:
    deciding = "It decides by its untaught score" if voters.learner in voters.names else "The other experts decide"
    return f"Expert {voters.learner} has no head: {reason}. {deciding}. More labels may change that."
