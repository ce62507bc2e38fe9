"""Specs into experts."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from mc3d.judges.expert import PROBE, Expert, JudgeError, Score
from mc3d.judges.runner import Runner
from mc3d.judges.scores.logprob import LogprobExpert
from mc3d.judges.scores.preference import PreferenceExpert
from mc3d.judges.scores.supplied import SuppliedExpert
from mc3d.judges.specs import ExpertSpec, LocalSpec

if TYPE_CHECKING:
    from mc3d.judges.runners.loading import ModelLoader

SCORES: dict[str, Callable[[LocalSpec, Runner], Expert]] = {"preference": PreferenceExpert, "logprob": LogprobExpert}


def load_experts(specs: Sequence[ExpertSpec], batch_tokens: int) -> list[Expert]:
    @cache
    def loader() -> "ModelLoader":
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from mc3d.judges.runners.loading import ModelLoader  # torch takes seconds to import.

        return ModelLoader(batch_tokens)

    experts: dict[str, Expert] = {}
    for spec in specs:
        expert = _load_local(spec, loader()) if isinstance(spec, LocalSpec) else SuppliedExpert(spec)
        if twin := experts.get(expert.fingerprint):
            raise JudgeError(f"Experts {twin.name} and {expert.name} are one judge twice. Vary the prompt.")
        experts[expert.fingerprint] = expert
    return list(experts.values())


def _load_local(spec: LocalSpec, loader: "ModelLoader") -> Expert:
    from mc3d.judges.runners.loading import explain

    try:
        expert = SCORES[spec.score](spec, loader.runner(spec.model))
        # A model that loads but cannot run should fail now, not on users' pairs.
        if not isinstance(expert.score([PROBE])[0], Score):
            raise JudgeError("Its output is not a number. Try `dtype: bfloat16` or `float32`.")
    except Exception as error:
        raise JudgeError(f"Expert {spec.name} cannot use {spec.model.source}. {explain(error)}") from error
    return expert
