"""Recommending settings from an evaluation, or explaining why none can be recommended."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from mc3d.cli.offline.evaluation.curves import against_labels
from mc3d.cli.offline.evaluation.learning import NO_HEAD, LearningStudy
from mc3d.cli.offline.evaluation.results import MethodResult, Recommendation, Tables
from mc3d.cli.offline.evaluation.study import Study
from mc3d.cli.offline.heads import SPARE_LABELS
from mc3d.cli.output.console import percent
from mc3d.config.settings import DEFAULT_STREAM, CalibrationSettings, Settings
from mc3d.config.values import is_name
from mc3d.crc.chance import compare_with_chance
from mc3d.crc.evaluation import Method
from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import labels_needed

NEGLIGIBLE_PANEL_GAIN = 0.005
"""The extra acceptance that a panel must exceed to be preferred to a simpler one."""
NEGLIGIBLE_WINDOW_GAIN = 0.01
"""The extra acceptance that more labels must exceed to be worth a larger window."""
ERRORS_PER_WINDOW = 50
"""The number of errors to expect in a window. With this many, a calibration's risk is mostly within α/4 of α."""
LARGEST_WINDOW = 1_000_000


def recommend(study: Study, tables: Tables, settings: Settings | None, streams: Collection[str]) -> Recommendation:
    """Return settings for these streams that keep the promise when the study's own labels calibrate them.

    The tables can rule a recommendation out, but never pick it: their best row was partly lucky on these labels.
    The one choice that the figures make is whether to keep a learned expert.
    """
    learning, reasons = study.learning, []
    plain = learned = None
    if not (learning and learning.is_alone):
        evidence = compare_with_chance(study.pairs)
        reasons += [
            f"Expert {study.experts[column]} is worse than chance. Check its sign: a positive score must prefer A."
            for column in evidence.backwards
        ]
        plain = study.recommended_result() if evidence.beats_chance else None
    result = plain
    if learning and learning.evidence.beats_chance:
        learned, no_head = learning.recommended.results()
        result = learned if not plain or _is_worth_keeping(learned, no_head, plain, study.terms) else plain
    if not result:
        return Recommendation(better_than_chance=False, reasons=[*reasons, _no_better_than_chance(study)])

    best = _best_in_tables(tables, study.terms)
    terms = learning.recommended.terms if learning and result is learned else study.recommended.terms
    if not _is_usable(result, study.terms):
        reasons.append(_why_not_usable(result, terms))
        if best:
            reasons.append(_caution_about(best))
        return Recommendation(better_than_chance=True, best_in_tables=best, reasons=reasons)

    reasons.append(_describe(result))
    if learning and result is learned:
        window, minimum = max(_smallest_window(study.terms), learning.minimum), learning.minimum
        reasons.extend(_explain_learning(learning, result, plain))
    else:
        window, minimum = _recommended_window(study, study.recommended), CalibrationSettings().minimum
        reasons.extend(_explain_choice(result, tables, study, learned))
    reasons.extend(_notes_on_alpha(result, terms, study.terms))
    recommended = _recommended_settings(terms, window, minimum, _panel_settings(result.experts, settings), streams)
    if best and _is_worth_naming(best, result, study.terms):
        reasons.append(_caution_about(best))
    reasons.extend(_notes_on_serving(recommended, len(study.pairs), streams))
    return Recommendation(
        better_than_chance=True, result=result, settings=recommended, best_in_tables=best, reasons=reasons
    )


def is_above_alpha(result: MethodResult, terms: Terms) -> bool:
    """Return whether the error that α bounds exceeds α by more than two standard errors."""
    if terms.among_accepted:
        error, standard_error = result.accepted_error, result.accepted_error_se
    else:
        error, standard_error = result.risk, result.risk_se
    return error is not None and standard_error is not None and error - 2 * standard_error > terms.alpha


def _is_worth_keeping(learned: MethodResult, no_head: MethodResult, plain: MethodResult, terms: Terms) -> bool:
    """Return whether a head gains on both its own panel and the one that would be recommended without it."""
    to_beat = max((_merit(row, terms) for row in (no_head, plain) if _is_usable(row, terms)), default=-math.inf)
    return _is_usable(learned, terms) and _merit(learned, terms) > to_beat + NEGLIGIBLE_PANEL_GAIN


def _no_better_than_chance(study: Study) -> str:
    remedy = "Try more labels, or other models."
    if not study.learning:
        remedy = "Try `--panel learning`, which learns from the text and your labels, or other models, or more labels."
    return (
        f"These experts are no better than chance, as far as {len(study.pairs)} pairs can show. Their verdicts "
        f"would be guesses, so no settings are recommended. {remedy}"
    )


def _is_usable(result: MethodResult, terms: Terms) -> bool:
    return result.guaranteed and bool(result.acceptance) and not is_above_alpha(result, terms)


def _why_not_usable(result: MethodResult, terms: Terms) -> str:
    if result.acceptance:
        return (
            f"No settings are recommended: {result.name} did not keep its error within α on these splits. "
            "A few large conversations can cause that, so add more conversations."
        )
    return (
        f"No settings are recommended: {result.name} accepted no pair when calibrated on half of these labels. "
        f"This promise takes at least {labels_needed(terms)}, and experts that are good enough for it. "
        "Label more pairs, or raise α."
    )


def _merit(result: MethodResult, terms: Terms) -> float:
    """Return the acceptance, less the cost of the errors, counted in deferrals, if a deferral has a cost."""
    acceptance, risk = result.acceptance or 0, result.risk or 0
    return acceptance - risk / terms.deferral_cost if terms.deferral_cost else acceptance


def _best_in_tables(tables: Tables, terms: Terms) -> MethodResult | None:
    """Return the simplest of the usable rows whose merit is close to the highest, if any row is usable."""
    rows = (*tables.results, *tables.tie_breaking, *tables.ensembles)
    usable = [row for row in rows if row.name != NO_HEAD and _is_usable(row, terms)]
    if not usable:
        return None
    highest = max(_merit(row, terms) for row in usable)
    close = [row for row in usable if _merit(row, terms) >= highest - NEGLIGIBLE_PANEL_GAIN]
    return min(close, key=lambda row: (len(row.experts), row.tie_break, -_merit(row, terms)))


def _is_worth_naming(best: MethodResult, recommended: MethodResult, terms: Terms) -> bool:
    """Return whether the tables' best row does better than the recommendation, or needs fewer experts."""
    if (best.name, set(best.experts)) == (recommended.name, set(recommended.experts)):
        return False
    gain = _merit(best, terms) - _merit(recommended, terms)
    return gain > NEGLIGIBLE_PANEL_GAIN or len(best.experts) < len(recommended.experts)


def _caution_about(best: MethodResult) -> str:
    return (
        f"In the tables, {best.name} with {', '.join(best.experts)} accepts {percent(best.acceptance)}. These labels "
        "picked it, so it keeps the promise only if other labels calibrate it. Do not import this file for it."
    )


def _smallest_window(terms: Terms) -> int:
    return max(CalibrationSettings().window, _round_up_to_hundred(ERRORS_PER_WINDOW / terms.alpha))


def _recommended_window(study: Study, method: Method) -> int:
    """Return a window that holds enough errors, and beyond which more labels would add little acceptance."""
    smallest = _smallest_window(study.terms)
    [curve] = against_labels(study, [method], smallest)
    acceptance = curve.acceptance.mean(axis=0)
    is_enough = acceptance >= acceptance[-1] - NEGLIGIBLE_WINDOW_GAIN
    enough_labels = curve.x[int(np.argmax(is_enough))]
    return min(max(smallest, _round_up_to_hundred(enough_labels)), LARGEST_WINDOW)


def _round_up_to_hundred(count: float) -> int:
    return math.ceil(count / 100) * 100


def _recommended_settings(
    terms: Terms, window: int, minimum: int, panel: dict[str, Any], streams: Collection[str]
) -> dict[str, Any]:
    defaults = vars(Terms())
    promise = {
        key: value for key, value in vars(terms).items() if key in ("alpha", "strategy") or value != defaults[key]
    }
    minimum = min(window, max(minimum, fewest_labels(terms)))
    recommended = promise | panel | {"calibration": {"window": window, "minimum": minimum}}
    if named_streams := [name for name in sorted(streams) if name != DEFAULT_STREAM and is_name(name)]:
        recommended["streams"] = {name: {} for name in named_streams}
    return recommended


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


def _describe(result: MethodResult) -> str:
    experts = ", ".join(result.experts)
    choice = f"{result.name} with {experts}" if result.taken_up is None else f"the panel of {experts}, which learns"
    return (
        f"Use {choice}. Set up in the same way on half of the labels, it accepts "
        f"{percent(result.acceptance)} of the other pairs and defers the rest to people. It is wrong on "
        f"{percent(result.risk)} of all pairs, and on {percent(result.accepted_error)} of the accepted."
    )


def _explain_learning(learning: LearningStudy, result: MethodResult, plain: MethodResult | None) -> Iterator[str]:
    learner, enough = learning.untaught.learner, learning.minimum + SPARE_LABELS
    fallback = "its untaught score decides" if learning.is_alone else f"the others decide, by {result.strategy}"
    yield f"Expert {learner} took up a head in {percent(result.taken_up)} of the splits. Without one, {fallback}."
    yield "You may import this file. The daemon divides it: no conversation both teaches a head and sets its threshold."
    if len(learning.pairs) < enough:
        yield (
            f"A daemon keeps {learning.minimum} labels for the threshold, so it may have no head until it has about "
            f"{enough}. Until then, expect the figures of {NO_HEAD}."
        )
    if plain:
        yield f"Without {learner}, {plain.name} with {', '.join(plain.experts)} accepts {percent(plain.acceptance)}."
        yield from _caution_if_close(result, plain)
    elif not learning.is_alone:
        yield f"The experts other than {learner} are no better than chance, so verdicts without a head are guesses."


def _caution_if_close(chosen: MethodResult, other: MethodResult) -> Iterator[str]:
    """Yield a caution if luck on these labels may have decided whether the learned expert is kept."""
    noise = math.hypot(chosen.acceptance_se or 0, other.acceptance_se or 0)
    if (chosen.taken_up or other.taken_up) and abs((chosen.acceptance or 0) - (other.acceptance or 0)) < noise:
        yield (
            "The two are close, and these labels chose between them. If you import this file, the risk may be "
            "slightly above α until audits have filled the window."
        )


def _explain_choice(result: MethodResult, tables: Tables, study: Study, learned: MethodResult | None) -> Iterator[str]:
    yield "You may import this file: no label that chose these experts or this strategy will set the threshold."
    if study.learning:
        why = "these labels do not show that a head beats chance"
        if learned:
            why = f"a head gains too little, and the panel with it accepts {percent(learned.acceptance)}"
        yield f"The learned expert {study.learning.untaught.learner} is left out: {why}. More labels may change that."
    if learned:
        yield from _caution_if_close(result, learned)
    if len(result.experts) > study.top and not study.groups_are_named:
        yield (
            f"All {len(result.experts)} experts are kept, because a choice among them needs conversations with names. "
            f"Give each row a `group` to get the top {study.top}."
        )
    for row in tables.results:
        if row.name == "mc3" and result.strategy != "mc3":
            yield f"The paper's mc3 accepts {percent(row.acceptance)}."


def _notes_on_alpha(result: MethodResult, recommended: Terms, asked: Terms) -> Iterator[str]:
    if recommended.alpha < asked.alpha:
        yield (
            "These experts only just beat chance, so these labels may flatter them. To allow for that, the settings "
            f"and figures use α = {recommended.alpha:g}. Raise it to {asked.alpha:g} once audits "
            "have filled the window."
        )
    if not asked.among_accepted and (result.accepted_error or 0) > 2 * asked.alpha:
        yield "α does not bound the error among accepted pairs. If you need that, try --guarantee accepted_error."


def _notes_on_serving(recommended: dict[str, Any], labels: int, streams: Collection[str]) -> Iterator[str]:
    """Yield what else a daemon with the recommended settings needs before it can decide pairs."""
    minimum = recommended["calibration"]["minimum"]
    if labels < minimum:
        yield f"This file has {labels} of the {minimum} labels that a daemon needs. It will audit pairs for the rest."
    for name in sorted(streams):
        if not is_name(name):
            yield f'Settings cannot name the stream "{name}". Rename it, with only letters, digits and . _ / -.'
    if any(expert.get("score") == "supplied" for expert in recommended["experts"]):
        yield "A supplied score must come with each pair. For mc3d to run the model, name it in the settings."
