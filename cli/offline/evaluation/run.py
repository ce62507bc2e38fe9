"""Running an evaluation: the tables, the recommendation and the breakdown by field."""

from collections import Counter
from collections.abc import Mapping, Sequence

from mc3d.cli.offline.calibrate import refusal
from mc3d.cli.offline.evaluation.advice import recommend
from mc3d.cli.offline.evaluation.results import Evaluation, MeanFigures, Recommendation, ValueTables
from mc3d.cli.offline.evaluation.study import FEWEST_CONVERSATIONS, Study
from mc3d.cli.offline.panel_scores import PanelScores
from mc3d.cli.offline.scored_rows import count_abstentions
from mc3d.cli.output.console import progress
from mc3d.config.settings import Settings
from mc3d.crc.scored import Flags
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.verdicts import shortened_by
from mc3d.files.pairs import FilePair


def require_usable_labels(decisive: Sequence[FilePair]) -> None:
    """Raise if the labels cover too few conversations or all name one side. Call it before scoring, which is slow."""
    path = decisive[0].place.path
    conversations = len({row.conversation for row in decisive})
    if conversations < FEWEST_CONVERSATIONS:
        raise Problem(
            f"An evaluation needs at least {FEWEST_CONVERSATIONS} conversations labelled A or B, "
            f"and {path} has {conversations}. "
            "Pairs are one conversation if they have the same `group`, or no `group` and the same context."
        )
    if len({row.label for row in decisive}) == 1:
        raise refusal("one_sided", len(decisive))


def run_evaluation(
    study: Study,
    rows: Sequence[FilePair],
    scored: PanelScores,
    masks_by_field: Mapping[str, Mapping[str, Flags]],
    settings: Settings | None,
) -> Evaluation:
    """Evaluate the study on all its pairs and on each value of each field, and recommend settings.

    `scored` has the study's rows. `rows` also has the ties and unlabelled rows, so that they can be counted.
    """
    value_count = sum(map(len, masks_by_field.values()))
    curve_steps = study.learning.curve_splits if study.learning else 0
    with progress("Evaluating", study.steps * (1 + value_count) + curve_steps) as advance:
        tables = study.tables(advance)
        curve = study.learning.curve(advance) if study.learning else None
        recommendation = recommend(study, tables, settings, {row.pair.stream_name for row in rows})
        by_field = {}
        for field, masks in masks_by_field.items():
            shared = _under_one_calibration(study, recommendation, masks)
            by_field[field] = {
                value: ValueTables(**dict(study.subset(mask).tables(advance)), shared=shared.get(value))
                for value, mask in masks.items()
            }
    results = scored.results()
    abstentions = count_abstentions({name: [row[name] for row in results] for name in scored.experts})
    shortened = Counter(name for row in results for name in shortened_by(row))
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
        abstentions={name: reasons.total() for name, reasons in abstentions.items()},
        shortened=shortened,
        learning=curve,
        by=by_field,
        recommendation=recommendation,
    )


def _under_one_calibration(
    study: Study, recommendation: Recommendation, masks: Mapping[str, Flags]
) -> dict[str, MeanFigures]:
    if study.learning and recommendation.learns:
        return study.learning.recommended.under_one_calibration(masks)
    return study.under_one_calibration(study.recommended, masks) if recommendation.result else {}
