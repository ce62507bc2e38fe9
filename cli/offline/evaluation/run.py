"""A study from start to end."""

from collections.abc import Mapping, Sequence

import numpy as np

from mc3d.cli.files.pairs import FilePair
from mc3d.cli.offline.evaluation.advice import recommend
from mc3d.cli.offline.evaluation.results import Evaluation, Part
from mc3d.cli.offline.evaluation.study import FEWEST_CONVERSATIONS, Study
from mc3d.cli.output.console import progress
from mc3d.config.settings import Settings
from mc3d.crc.scored import Flags
from mc3d.daemon.records.errors import Problem


def require_enough(decisive: Sequence[FilePair]) -> None:
    """Before any scoring, which may take long."""
    path = decisive[0].place.path
    if (conversations := len({row.conversation for row in decisive})) < FEWEST_CONVERSATIONS:
        raise Problem(
            f"Splitting takes {FEWEST_CONVERSATIONS} conversations labelled A or B, and {path} has {conversations}. "
            "Pairs with the same `group`, or with none and the same context, are one conversation."
        )
    if len(labels := {row.label for row in decisive}) == 1:
        raise Problem(
            f"Every label in {path} is {labels.pop()}, so a bias for that side would pass for skill. "
            "Put the replies in random order."
        )


def evaluate(
    study: Study,
    rows: Sequence[FilePair],
    by: Mapping[str, Mapping[str, Flags]],
    settings: Settings | None,
) -> Evaluation:
    """`rows` include those that the study leaves out."""
    with progress("Evaluating", study.splits * (1 + sum(map(len, by.values())))) as advance:
        tables = study.tables(advance)
        recommendation, method = recommend(study, tables, settings)
        parts = {}
        for field, values in by.items():
            shared = study.under_one_calibration(method, values) if method else {}
            parts[field] = {
                value: Part(**dict(study.part(own).tables(advance)), shared=shared.get(value))
                for value, own in values.items()
            }
    silent = np.isnan(study.pairs.scores).sum(axis=0).tolist()
    return Evaluation(
        **dict(tables),
        alpha=study.terms.alpha,
        guarantee=study.terms.guarantee,
        delta=study.terms.delta,
        deferral_cost=study.terms.deferral_cost,
        splits=study.splits,
        seed=study.seed,
        top=min(study.top, len(study.experts)),
        ties=sum(row.label == "tie" for row in rows),
        unlabelled=sum(row.label is None for row in rows),
        abstentions={name: count for name, count in zip(study.experts, silent, strict=True) if count},
        by=parts,
        recommendation=recommendation,
    )
