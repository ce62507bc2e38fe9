"""Specs into experts."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import cache

from mc3d.judges.expert import PROBE, Expert, Failure, JudgeError, Score, require_distinct
from mc3d.judges.model_identity import FileMemory
from mc3d.judges.recusal import RecusedExpert
from mc3d.judges.runner import Models
from mc3d.judges.scores.causal import CausalExpert
from mc3d.judges.scores.classifier import ClassifierExpert
from mc3d.judges.scores.consistency import ConsistencyExpert
from mc3d.judges.scores.deepconf import DeepConfExpert
from mc3d.judges.scores.logprob import LogprobExpert
from mc3d.judges.scores.preference import PreferenceExpert
from mc3d.judges.scores.rubric import RubricExpert
from mc3d.judges.scores.self_certainty import SelfCertaintyExpert
from mc3d.judges.scores.supplied import SuppliedExpert
from mc3d.judges.scores.verbalized import VerbalizedExpert
from mc3d.judges.served import ServedExpert, Server, meet_servers
from mc3d.judges.specs import ExpertSpec, LocalSpec, ModelSpec, ServedSpec, ServerSpec

log = logging.getLogger(__name__)

SCORES: dict[str, Callable[[LocalSpec, Models], Expert]] = {
    "preference": PreferenceExpert,
    "verbalized": VerbalizedExpert,
    "rubric": RubricExpert,
    "logprob": LogprobExpert,
    "self_certainty": SelfCertaintyExpert,
    "deepconf": DeepConfExpert,
    "consistency": ConsistencyExpert,
    "classifier": ClassifierExpert,
    "causal": CausalExpert,
}


def model_loader(batch_tokens: int, cache_bytes: int | None = None) -> Models:
    """Its models stay in memory until it, and all that was made with it, is dropped."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from mc3d.judges.runners.loader import ModelLoader  # torch takes seconds to import.

    return ModelLoader(batch_tokens, cache_bytes)


def by_models(specs: Sequence[ExpertSpec]) -> list[list[ExpertSpec]]:
    """The experts in groups that need the same models, for loading one group at a time."""
    groups: dict[tuple[ModelSpec, ...], list[ExpertSpec]] = {}
    for spec in specs:
        groups.setdefault(spec.models if isinstance(spec, LocalSpec) else (), []).append(spec)
    return list(groups.values())


def load_experts(
    specs: Sequence[ExpertSpec], batch_tokens: int, cache_bytes: int | None = None, *, meet: bool = True
) -> list[Expert]:
    """Without `meet` no server is asked what it serves, and its experts abstain until `meet_servers` renews them."""
    models, servers = cache(model_loader), cache(_server)
    served = [_load_served(spec, servers) for spec in specs if isinstance(spec, ServedSpec)]
    met = iter(meet_servers(served, FileMemory(), "refuse") if meet else served)
    experts: list[Expert] = []
    for spec in specs:
        if isinstance(spec, LocalSpec):
            experts.append(_load_local(spec, models(batch_tokens, cache_bytes)))
        else:
            experts.append(next(met) if isinstance(spec, ServedSpec) else SuppliedExpert(spec))
        require_distinct(experts)
    return experts


def _server(spec: ServerSpec, model: ModelSpec) -> Server:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from mc3d.judges.runners.servers.server import WatchedServer

    return WatchedServer(spec, model)


def _load_served(spec: ServedSpec, servers: Callable[[ServerSpec, ModelSpec], Server]) -> ServedExpert:
    judge = spec.judge
    try:
        server = servers(spec.server, judge.model)
        return ServedExpert(lambda models: _recused(SCORES[judge.score](judge, models), judge), server)
    except JudgeError as error:
        raise JudgeError(f"Expert {spec.name} cannot use {judge.model.source}. {error}") from error


def _recused(expert: Expert, spec: LocalSpec) -> Expert:
    return expert if spec.self_judge else RecusedExpert(expert, (spec.model.source, *spec.aliases))


def _load_local(spec: LocalSpec, models: Models) -> Expert:
    from mc3d.judges.runners.loader import explain

    try:
        expert = SCORES[spec.score](spec, models)
        # A model that loads but cannot run should fail now, not on users' pairs.
        [outcome] = expert.score([PROBE])
        if outcome is Failure.UNPARSABLE:
            advice = "Try `constrained: true`, another prompt or a larger model."
            log.warning("Expert %s gave an answer that cannot be parsed, and may abstain often. %s", spec.name, advice)
        elif outcome is Failure.TOO_LONG:
            raise JudgeError("It has no room for even a short pair.")
        elif not isinstance(outcome, Score):
            raise JudgeError("Its output is not a number. Try `dtype: bfloat16` or `float32`.")
    except Exception as error:
        raise JudgeError(f"Expert {spec.name} cannot use {spec.model.source}. {explain(error)}") from error
    return _recused(expert, spec)
