"""Recommending settings from an evaluation, or explaining why none can be recommended."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from mc3d.cli.offline.evaluation.curves import against_labels
from mc3d.cli.offline.evaluation.results import MethodResult, Recommendation, Tables
from mc3d.cli.offline.evaluation.study import Study
from mc3d.cli.output.console import percent
from mc3d.config.settings import CalibrationSettings, Settings
from mc3d.crc import margins, skill, weights
from mc3d.crc.evaluation import Method
from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import labels_needed

SIGNIFICANCE = 0.01
"""The chance, over all the tests together, that experts which only guess are found to be better than chance."""
NEGLIGIBLE_PANEL_GAIN = 0.005
"""The extra acceptance that a panel must exceed to be preferred to a simpler one."""
NEGLIGIBLE_WINDOW_GAIN = 0.01
"""The extra acceptance that more labels must exceed to be worth a larger window."""
ERRORS_PER_WINDOW = 50
"""The number of errors to expect in a window. With this many, a calibration's risk is mostly within α/4 of α."""
LARGEST_WINDOW = 1_000_000


def recommend(study: Study, tables: Tables, settings: Settings | None) -> tuple[Recommendation, Method | None]:
    """Return a recommendation, and the method that it recommends, if any."""
    beats_chance, worse_than_chance = _compare_with_chance(study)
    reasons = [
        f"Expert {name} is worse than chance. Check its sign: a positive score must prefer A."
        for name in worse_than_chance
    ]
    if not beats_chance:
        reasons.append(
            f"These experts are no better than chance, as far as {len(study.pairs)} pairs can show. Their verdicts "
            "would be guesses, so no settings are recommended. Try other models or scores, or more labels."
        )
        return Recommendation(better_than_chance=False, reasons=reasons), None

    candidates = [result for result in (*tables.results, *tables.tie_breaking, *tables.ensembles) if result.guaranteed]
    accepting = [result for result in candidates if result.acceptance]
    usable = [result for result in accepting if not is_above_alpha(result, study.terms)]
    if not usable:
        reasons.append(_why_no_strategy_is_usable(study, any_accepts=bool(accepting)))
        return Recommendation(better_than_chance=True, reasons=reasons), None

    best = _best_result(usable, study.terms)
    methods = study.methods["results"] | study.methods["tie_breaking"] | study.methods["ensembles"]
    method = methods[best.name]
    panel = _panel_settings(best.experts, settings)
    recommended = _recommended_settings(method.terms, _recommended_window(study, method), panel)
    reasons.extend(_explain_choice(best, tables, study))
    if any(expert.get("score") == "supplied" for expert in panel["experts"]):
        reasons.append("A supplied score must come with each pair. For mc3d to run the model, name it in the settings.")
    return Recommendation(better_than_chance=True, result=best, settings=recommended, reasons=reasons), method


def is_above_alpha(result: MethodResult, terms: Terms) -> bool:
    """Return whether the error that α bounds exceeds α by more than two standard errors."""
    if terms.among_accepted:
        error, standard_error = result.accepted_error, result.accepted_error_se
    else:
        error, standard_error = result.risk, result.risk_se
    return error is not None and standard_error is not None and error - 2 * standard_error > terms.alpha


def _compare_with_chance(study: Study) -> tuple[bool, list[str]]:
    """Return whether any expert, or all of them pooled, beats chance, and the experts that are worse than chance.

    What is tested is chosen without looking at the labels, which keeps the p-values valid.
    """
    pairs = study.pairs
    pooled = margins.weighted_margin(margins.without_abstentions(pairs.logits), weights.pooled_weights(pairs.logits))
    p_values = [skill.chance_of_auc(scores, pairs.side, pairs.group) for scores in (*pairs.scores.T, pooled)]
    level = SIGNIFICANCE / len(p_values)
    worse = [name for name, p_value in zip(study.experts, p_values[:-1], strict=True) if 1 - p_value < level]
    return min(p_values) < level, worse


def _why_no_strategy_is_usable(study: Study, *, any_accepts: bool) -> str:
    if any_accepts:
        return (
            "No strategy kept its error within α on these splits. A few large conversations can cause that, "
            "so add more conversations."
        )
    return (
        "No strategy accepted any pair when calibrated on half of these labels. This promise takes at least "
        f"{labels_needed(study.terms)}, and experts that are good enough for it. Label more pairs, or raise α."
    )


def _best_result(results: list[MethodResult], terms: Terms) -> MethodResult:
    """Return the simplest of the results whose merit is close to the highest."""

    def merit(result: MethodResult) -> float:
        """Return the acceptance, less the cost of the errors, counted in deferrals, if a deferral has a cost."""
        acceptance, risk = result.acceptance or 0, result.risk or 0
        return acceptance - risk / terms.deferral_cost if terms.deferral_cost else acceptance

    highest = max(map(merit, results))
    close = [result for result in results if merit(result) >= highest - NEGLIGIBLE_PANEL_GAIN]
    return min(close, key=lambda result: (len(result.experts), result.tie_break, -merit(result)))


def _recommended_window(study: Study, method: Method) -> int:
    """Return a window that holds enough errors, and beyond which more labels would add little acceptance."""
    smallest = max(CalibrationSettings().window, _round_up_to_hundred(ERRORS_PER_WINDOW / study.terms.alpha))
    [curve] = against_labels(study, [method], smallest)
    acceptance = curve.acceptance.mean(axis=0)
    is_enough = acceptance >= acceptance[-1] - NEGLIGIBLE_WINDOW_GAIN
    enough_labels = curve.x[int(np.argmax(is_enough))]
    return min(max(smallest, _round_up_to_hundred(enough_labels)), LARGEST_WINDOW)


def _round_up_to_hundred(count: float) -> int:
    return math.ceil(count / 100) * 100


def _recommended_settings(terms: Terms, window: int, panel: dict[str, Any]) -> dict[str, Any]:
    defaults = vars(Terms())
    promise = {
        key: value for key, value in vars(terms).items() if key in ("alpha", "strategy") or value != defaults[key]
    }
    minimum = min(window, max(CalibrationSettings().minimum, fewest_labels(terms)))
    return promise | panel | {"calibration": {"window": window, "minimum": minimum}}


def _panel_settings(names: list[str], settings: Settings | None) -> dict[str, Any]:
    """Return every setting that these experts' scores depend on.

    An expert that `settings` does not describe is listed with `score: supplied`.
    """
    configured = {expert.name: expert for expert in settings.experts if expert.name in names} if settings else {}
    experts = []
    for name in names:
        if name in configured:
            experts.append(configured[name].model_dump(mode="json", exclude_unset=True, exclude={"shadow"}))
        else:
            experts.append({"name": name, "score": "supplied"})
    criterion = settings.model_dump(include={"criterion"}, exclude_unset=True) if settings and configured else {}
    return criterion | {"experts": experts}


def _explain_choice(best: MethodResult, tables: Tables, study: Study) -> Iterator[str]:
    aim = "costs the least" if study.terms.deferral_cost else "accepts the most"
    yield (
        f"Use {best.name} with {', '.join(best.experts)}. Of the guaranteed strategies it {aim}, or is simpler and "
        f"within half a point. It accepts {percent(best.acceptance)} of the pairs and defers the rest to people. "
        f"It is wrong on {percent(best.risk)} of all pairs, and on {percent(best.accepted_error)} of the accepted."
    )
    for result in tables.results:
        if result.name == "mc3" and result is not best:
            yield f"The paper's mc3 accepts {percent(result.acceptance)}."
    if not study.terms.among_accepted and (best.accepted_error or 0) > 2 * study.terms.alpha:
        yield "α does not bound the error among accepted pairs. If you need that, try --guarantee accepted_error."
