"""The settings that an evaluation supports, or why it supports none."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from mc3d.cli.offline.evaluation.curves import against_labels
from mc3d.cli.offline.evaluation.results import Recommendation, Result, Tables
from mc3d.cli.offline.evaluation.study import Study
from mc3d.cli.output.console import percent
from mc3d.config.settings import CalibrationSettings, Settings
from mc3d.crc import margins, skill, weights
from mc3d.crc.evaluation import Method
from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import labels_needed

SIGNIFICANCE = 0.01
"""How often experts that know nothing may be taken for better than chance, all tests together."""
NEGLIGIBLE = 0.005
"""A simpler panel wins unless another accepts this much more."""
ENOUGH = 0.01
"""A window is large enough once more labels would add no more acceptance than this."""
ERRORS_PER_WINDOW = 50
"""With so many, one calibration's risk is mostly within a quarter of α."""
LARGEST_WINDOW = 1_000_000


def recommend(study: Study, tables: Tables, given: Settings | None) -> tuple[Recommendation, Method | None]:
    skilled, backwards = _signs_of_skill(study)
    doubts = [f"Expert {name} is worse than chance. A positive score must prefer A: does it?" for name in backwards]
    if not skilled:
        finding = (
            f"These judges are no better than chance, as far as {len(study.pairs)} pairs can show. What they accept "
            "would be a guess, so no settings are recommended. Try other models or scores, or more labels."
        )
        return Recommendation(better_than_chance=False, reasons=[*doubts, finding]), None
    methods = {name: own for table, rows in study.methods.items() if table != "experts" for name, own in rows.items()}
    offered = [own for own in (*tables.results, *tables.tie_breaking, *tables.ensembles) if own.guaranteed]
    if not (usable := [own for own in offered if own.acceptance and not is_above_alpha(own, study.terms)]):
        finding = _why_none(study, accepts=any(own.acceptance for own in offered))
        return Recommendation(better_than_chance=True, reasons=[*doubts, finding]), None
    best = _best(usable, study.terms)
    method = methods[best.name]
    settings = _settings(method.terms, _window(study, method), _panel(best.experts, given))
    reasons = [*doubts, *_case_for(best, tables, study)]
    if any(own.get("score") == "supplied" for own in settings["experts"]):
        reasons.append("A supplied score must come with each pair. For mc3d to run the model, name it in the settings.")
    return Recommendation(better_than_chance=True, result=best, settings=settings, reasons=reasons), method


def is_above_alpha(result: Result, terms: Terms) -> bool:
    """By more than two standard errors."""
    error, spread = (
        (result.accepted_error, result.accepted_error_se) if terms.among_accepted else (result.risk, result.risk_se)
    )
    return error is not None and spread is not None and error - 2 * spread > terms.alpha


def _signs_of_skill(study: Study) -> tuple[bool, list[str]]:
    """Whether any expert, or all of them pooled, beats chance; and those that chance beats. No label picks these."""
    pairs = study.pairs
    together = margins.weighted_margin(margins.without_abstentions(pairs.logits), weights.pooled_weights(pairs.logits))
    chances = [skill.chance_of_auc(own, pairs.side, pairs.group) for own in (*pairs.scores.T, together)]
    level = SIGNIFICANCE / len(chances)
    return min(chances) < level, [name for name, own in zip(study.experts, chances, strict=False) if 1 - own < level]


def _why_none(study: Study, *, accepts: bool) -> str:
    if accepts:
        return (
            "No strategy kept its error within α on these splits. A few large conversations can cause that: add more."
        )
    return (
        f"No strategy accepted a pair on half of these labels. This promise takes at least "
        f"{labels_needed(study.terms)}, and experts that are good enough for it. Label more pairs, or raise α."
    )


def _best(results: list[Result], terms: Terms) -> Result:
    def merit(own: Result) -> float:
        """The acceptance, less what its errors cost in deferrals where they have a price."""
        return (own.acceptance or 0) - ((own.risk or 0) / terms.deferral_cost if terms.deferral_cost else 0)

    highest = max(map(merit, results))
    close = [own for own in results if merit(own) >= highest - NEGLIGIBLE]
    return min(close, key=lambda own: (len(own.experts), own.tie_break, -merit(own)))


def _window(study: Study, method: Method) -> int:
    least = max(CalibrationSettings().window, math.ceil(ERRORS_PER_WINDOW / study.terms.alpha / 100) * 100)
    [curve] = against_labels(study, [method], least)
    acceptance = curve.acceptance.mean(axis=0)
    enough = curve.x[int(np.argmax(acceptance >= acceptance[-1] - ENOUGH))]
    return min(max(least, math.ceil(enough / 100) * 100), LARGEST_WINDOW)


def _settings(terms: Terms, window: int, panel: dict[str, Any]) -> dict[str, Any]:
    plain = Terms()
    promise = {
        key: value for key, value in vars(terms).items() if key in ("alpha", "strategy") or value != getattr(plain, key)
    }
    minimum = min(window, max(CalibrationSettings().minimum, fewest_labels(terms)))
    return promise | panel | {"calibration": {"window": window, "minimum": minimum}}


def _panel(names: list[str], given: Settings | None) -> dict[str, Any]:
    """All that the scores depend on. An expert that the settings do not describe has its scores supplied."""
    known = {expert.name: expert for expert in given.experts if expert.name in names} if given else {}
    experts = [
        known[name].model_dump(mode="json", exclude_unset=True, exclude={"shadow"})
        if name in known
        else {"name": name, "score": "supplied"}
        for name in names
    ]
    return (given.model_dump(include={"criterion"}, exclude_unset=True) if given and known else {}) | {
        "experts": experts
    }


def _case_for(best: Result, tables: Tables, study: Study) -> Iterator[str]:
    aim = "costs the least" if study.terms.deferral_cost else "accepts the most"
    yield (
        f"Use {best.name} with {', '.join(best.experts)}. Of the guaranteed strategies it {aim}, or is simpler and "
        f"within half a point. It accepts {percent(best.acceptance)} of the pairs and defers the rest to people. "
        f"It is wrong on {percent(best.risk)} of all pairs, which is {percent(best.accepted_error)} of the accepted."
    )
    if (papers := next((own for own in tables.results if own.name == "mc3"), best)) is not best:
        yield f"The paper's mc3 accepts {percent(papers.acceptance)}."
    if not study.terms.among_accepted and (best.accepted_error or 0) > 2 * study.terms.alpha:
        yield "α does not bound the error among accepted pairs. If it must, try --guarantee accepted_error."
