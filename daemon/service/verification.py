"""Recomputing a stored calibration from its labels, as they were when it was made."""

import math
from collections.abc import Iterator

import numpy as np

from mc3d.crc.calibration import sides_of
from mc3d.crc.scored import Labelled
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.evidence import Verification
from mc3d.daemon.store import calibrations, heads
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.pseudonyms import is_pseudonym, pseudonyms_in
from mc3d.monitor.levels import fit_at_level

TOLERANCE = 1e-9
"""Allows for rounding: the last digits of an RMS depend on the labels' order, which is not stored."""


def verify(calibration_id: int, transaction: Transaction) -> Verification:
    """Recompute a calibration from its labels, and compare it with the stored one."""
    stored = calibrations.get(transaction, calibration_id)
    experts = tuple(stored.lambda0)
    used = calibrations.used_labels(transaction, calibration_id, [stored.score_fingerprints[name] for name in experts])
    recomputed, differences = None, []
    if unscored := sum(label.unscored for label in used):
        differences.append(f"The scores of {unscored} of its pairs are gone.")
    if decisive := [label for label in used if label.label != "tie"]:
        pairs = Labelled(
            scores=np.array([label.scores for label in decisive], dtype=np.float64),
            logits=np.array([label.logits for label in decisive], dtype=np.float64),
            key=pseudonyms_in(transaction).numbers(label.pair_id for label in decisive),
            group=pseudonyms_in(transaction).numbers(label.group for label in decisive),
            side=sides_of([label.label for label in decisive]),
        )
        weights: list[float] = []
        if stored.head and stored.head.id:
            head = heads.get(transaction, stored.head.id)
            weights = [head.weights[name] for name in experts]
            if shared := int(np.isin(pairs.group, heads.conversations_of(transaction, head)).sum()):
                differences.append(f"{shared} of its labels are of conversations that taught its head.")
        rule = fit_at_level(experts, pairs, Terms.of(stored), stored.level or stored.alpha, weights)
        recomputed = Calibration(**stored.model_dump() | rule.to_dict())
        differences += _differences(stored, recomputed)
        if differences and any(is_pseudonym(label.group) for label in decisive):
            differences.append("Some of its pairs are erased. If the store is encrypted, those need its `text.keys`.")
    else:
        differences.append("Its labels are gone.")
    return Verification(
        matches=not differences,
        differences=differences,
        stored=stored,
        recomputed=recomputed,
        corrected_since=sum(label.label_now != label.label and not label.withdrawn for label in used),
        withdrawn_since=sum(label.withdrawn for label in used),
    )


def _differences(stored: Calibration, recomputed: Calibration) -> Iterator[str]:
    stored_numbers, new_numbers = _numbers(stored), _numbers(recomputed)
    for name in stored_numbers:
        if not math.isclose(stored_numbers[name], new_numbers[name], rel_tol=TOLERANCE):
            yield f"{name} is stored as {stored_numbers[name]:.10g}, and recomputes to {new_numbers[name]:.10g}."


def _numbers(calibration: Calibration) -> dict[str, float]:
    """Return a calibration's numbers, under the names that a message gives them."""
    numbers: dict[str, float | None] = {
        "n": calibration.n,
        "t": calibration.t,
        "The share of ties": calibration.tie_share,
    }
    numbers |= {f"The weight of {name}": weight for name, weight in calibration.weights.items()}
    for name, scale in calibration.lambda0.items():
        numbers |= {f"λ⁽⁰⁾ of {name}": scale, f"The threshold of {name}": calibration.thresholds.get(name)}
    return {name: math.inf if value is None else value for name, value in numbers.items()}
