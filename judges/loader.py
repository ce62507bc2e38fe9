"""Building experts from their specs."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, partial

from mc3d.judges.expert import PROBE, Expert, Failure, JudgeError, Score, require_distinct
from mc3d.judges.fitting import check_probe
from mc3d.judges.light_install import require_loadable
from mc3d.judges.model_identity import FileMemory
from mc3d.judges.prompts import warn_if_context_is_hidden
from mc3d.judges.recusal import RecusedExpert
from mc3d.judges.runner import Models
from mc3d.judges.scores.causal import CausalExpert
from mc3d.judges.scores.classifier import ClassifierExpert
from mc3d.judges.scores.consistency import ConsistencyExpert
from mc3d.judges.scores.deepconf import DeepConfExpert
from mc3d.judges.scores.learned import LearnedExpert
from mc3d.judges.scores.logprob import LogprobExpert
from mc3d.judges.scores.preference import PreferenceExpert
from mc3d.judges.scores.reasoning import ReasoningExpert
from mc3d.judges.scores.rubric import RubricExpert
from mc3d.judges.scores.self_certainty import SelfCertaintyExpert
from mc3d.judges.scores.supplied import SuppliedExpert
from mc3d.judges.scores.verbalized import VerbalizedExpert
from mc3d.judges.served import ServedExpert, Server, bind_to_served_models
from mc3d.judges.shelf import Shelf
from mc3d.judges.specs import ExpertSpec, LocalSpec, ModelSpec, ServedSpec, ServerSpec

log = logging.getLogger(__name__)

SCORES: dict[str, Callable[[LocalSpec, Models], Expert]] = {
    "preference": lambda spec, models: (ReasoningExpert if spec.reasoning_tokens else PreferenceExpert)(spec, models),
    "verbalized": VerbalizedExpert,
    "rubric": RubricExpert,
    "logprob": LogprobExpert,
    "self_certainty": SelfCertaintyExpert,
    "deepconf": DeepConfExpert,
    "consistency": ConsistencyExpert,
    "classifier": ClassifierExpert,
    "causal": CausalExpert,
    "learned": LearnedExpert,
}
"""The class of expert for each value of the `score` setting, other than `supplied`."""


def model_loader(batch_tokens: int, cache_bytes: int | None = None, shelf: Shelf | None = None) -> Models:
    """Return a new loader of local models.

    The models stay in memory until the loader, and every expert built with it, is dropped. A model that is on the
    `shelf` is not loaded again.
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from mc3d.judges.runners.loader import ModelLoader  # torch takes seconds to import.

    return ModelLoader(batch_tokens, cache_bytes, Shelf() if shelf is None else shelf)


def group_by_models(specs: Sequence[ExpertSpec]) -> list[list[ExpertSpec]]:
    """Group the specs by the local models that they need, so that one group at a time can be loaded."""
    groups: dict[tuple[ModelSpec, ...], list[ExpertSpec]] = {}
    for spec in specs:
        models = spec.models if isinstance(spec, LocalSpec) else ()
        groups.setdefault(models, []).append(spec)
    return list(groups.values())


def load_experts(
    specs: Sequence[ExpertSpec],
    batch_tokens: int,
    cache_bytes: int | None = None,
    *,
    ask_servers: bool = True,
    shelf: Shelf | None = None,
) -> list[Expert]:
    """Build an expert for each spec, and try each local model on a sample pair.

    Without `ask_servers`, no server is asked which model it serves, and its experts abstain until
    `bind_to_served_models` replaces them.
    """
    require_loadable(specs)
    shared_loader = cache(partial(model_loader, batch_tokens, cache_bytes, shelf))
    shared_server = cache(_server)
    served = [_load_served(spec, shared_server) for spec in specs if isinstance(spec, ServedSpec)]
    with ExitStack() as on_failure:
        on_failure.callback(close_servers, served)
        if ask_servers:
            served = bind_to_served_models(served, FileMemory(), "refuse")
        remaining_served = iter(served)
        experts: list[Expert] = []
        for spec in specs:
            if isinstance(spec, LocalSpec):
                warn_if_context_is_hidden(spec)
                experts.append(_load_local(spec, shared_loader()))
            elif isinstance(spec, ServedSpec):
                warn_if_context_is_hidden(spec.judge)
                experts.append(next(remaining_served))
            else:
                experts.append(SuppliedExpert(spec))
            require_distinct(experts)
        on_failure.pop_all()
    return experts


def close_servers(experts: Sequence[Expert]) -> None:
    """Close the servers of loaded experts. A `Panel` does this itself for the experts that it is given."""
    for expert in experts:
        if isinstance(expert, ServedExpert):
            expert.server.close()


def _server(spec: ServerSpec, model: ModelSpec) -> Server:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from mc3d.judges.runners.servers.server import WatchedServer

    return WatchedServer(spec, model)


def _load_served(spec: ServedSpec, server_for: Callable[[ServerSpec, ModelSpec], Server]) -> ServedExpert:
    judge = spec.judge
    try:
        server = server_for(spec.server, judge.model)
        return ServedExpert(lambda models: _with_recusal(SCORES[judge.score](judge, models), judge), server)
    except JudgeError as error:
        raise JudgeError(f"Expert {spec.name} cannot use {judge.model.source}. {error}") from error


def _with_recusal(expert: Expert, spec: LocalSpec) -> Expert:
    """Wrap the expert so that it abstains on its model's replies, unless `self_judge` is on."""
    return expert if spec.self_judge else RecusedExpert(expert, (spec.model.source, *spec.aliases))


def _load_local(spec: LocalSpec, models: Models) -> Expert:
    from mc3d.judges.runners.loader import explain

    try:
        expert = SCORES[spec.score](spec, models)
        # A model that loads but cannot run should fail now, not on users' pairs.
        [result] = expert.score([PROBE])
        check_probe(result, "Even a short sample pair exceeds the model's length limit.")
        if result is Failure.UNPARSABLE:
            advice = "Try `constrained: true`, another prompt or a larger model."
            log.warning("Expert %s gave an answer that cannot be parsed, and may abstain often. %s", spec.name, advice)
        elif not isinstance(result, Score):
            raise JudgeError("The model's output is not a number. Try `dtype: bfloat16` or `float32`.")
    except Exception as error:
        raise JudgeError(f"Expert {spec.name} cannot use {spec.model.source}. {explain(error)}") from error
    return _with_recusal(expert, spec)
