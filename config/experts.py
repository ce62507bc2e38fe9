"""An expert's settings. Each `description` is copied into docs/settings.md."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from mc3d.config.section import Section
from mc3d.config.servers import SCORES_BY_KIND, ServerSettings
from mc3d.config.values import LONGEST_EXPERT_NAME, Device, ExpertName, Text

WORDINGS = 5
"""The number of built-in prompts for each kind of score."""
MOST_COPIES = 25

ScoreName = Literal[
    "preference",
    "verbalized",
    "rubric",
    "logprob",
    "self_certainty",
    "deepconf",
    "consistency",
    "classifier",
    "causal",
    "learned",
    "supplied",
]

MODEL_KEYS = {"model", "server", "max_tokens", "device", "dtype", "self_judge", "aliases"}
WEIGHT_KEYS = {"quantize", "adapter", "adapter_revision"}
PROMPT_KEYS = MODEL_KEYS | WEIGHT_KEYS | {"revision", "prompt", "prompts", "copies", "chat_template"}
LANGUAGE_KEYS = PROMPT_KEYS | {"wording"}
WRITING_KEYS = LANGUAGE_KEYS | {"temperature", "seed", "max_new_tokens"}
KEYS_BY_SCORE: dict[ScoreName, set[str]] = {
    "preference": LANGUAGE_KEYS | {"swap", "reasoning_tokens", "answer_prefix"},
    "verbalized": WRITING_KEYS | {"swap", "constrained"},
    "rubric": WRITING_KEYS | {"swap", "constrained"},
    "logprob": LANGUAGE_KEYS | {"subtract_prior"},
    "self_certainty": LANGUAGE_KEYS,
    "deepconf": LANGUAGE_KEYS | {"top_k", "aggregate", "window"},
    "consistency": WRITING_KEYS | {"samples", "agreement", "nli_model", "nli_revision"},
    "classifier": PROMPT_KEYS | {"good_label"},
    "causal": MODEL_KEYS,
    "learned": LANGUAGE_KEYS - {"copies", "prompts"},
    "supplied": {"version"},
}
"""The keys that each kind of score accepts, besides `name`, `score` and `shadow`."""

NonEmpty = Annotated[str, Field(min_length=1)]


class ExpertSettings(Section):
    """One entry under `experts`: a model and the kind of score that it gives."""

    name: ExpertName = Field(description="The expert's name in files, decisions and metrics, such as `llama3:70b`.")
    score: ScoreName = Field(default="preference", description="One of the [scores](judges.md#scores).")
    model: str | None = Field(default=None, description="A model's name on the Hugging Face hub, or a folder.")
    server: ServerSettings | None = Field(
        default=None, description="A [server](servers.md) that runs the model. mc3d loads at most its tokenizer."
    )
    revision: Text | None = Field(
        default=None, description="The hub's branch, tag or commit. Pin a commit: new weights need a new calibration."
    )
    prompt: str | None = Field(default=None, description="A template to replace the built-in prompt.")
    wording: int = Field(default=1, ge=1, le=WORDINGS, description="Which of the score's five built-in prompts to use.")
    copies: int = Field(
        default=1,
        ge=1,
        le=MOST_COPIES,
        description="Make this many experts, `NAME-1` and so on, with different wordings and seeds.",
    )
    prompts: list[NonEmpty] = Field(
        default=[], max_length=MOST_COPIES, description="One prompt template for each copy."
    )
    swap: bool = Field(
        default=False, description="For `preference`, `verbalized` and `rubric`: ask in both orders and average."
    )
    reasoning_tokens: int = Field(
        default=0, ge=0, description="For `preference`: let the model [reason first](judges.md#reasoning), up to this."
    )
    answer_prefix: NonEmpty | None = Field(
        default=None, description="For `preference`: the text that precedes the model's letter, such as `[RESULT]`."
    )
    self_judge: bool = Field(
        default=True, description="If false, the expert abstains when `model_a` or `model_b` is its own model."
    )
    aliases: list[Text] = Field(default=[], description="With `self_judge: false`: other names for the model in pairs.")
    subtract_prior: bool = Field(
        default=False, description="For `logprob`: subtract the reply's value with no context."
    )
    top_k: int = Field(
        default=20, gt=0, description="For `deepconf`: how many top candidates set a token's confidence."
    )
    aggregate: Literal["mean", "lowest_window", "tail"] = Field(
        default="mean", description="For `deepconf`: the `mean` over the reply, its `lowest_window`, or its `tail`."
    )
    window: int = Field(default=16, gt=0, description="For `deepconf`: the length of a window or the tail, in tokens.")
    constrained: bool = Field(
        default=False, description="For `verbalized` and `rubric`: let the model write only a well-formed answer."
    )
    temperature: float | None = Field(
        default=None, ge=0, le=10, description="By default 0.7 for `consistency`, and 0 for `verbalized` and `rubric`."
    )
    seed: int = Field(default=0, ge=0, description="The seed for sampling. It is combined with the pair's text.")
    max_new_tokens: int | None = Field(
        default=None, gt=0, description="The most tokens to generate: by default 24, or 64 for `consistency`."
    )
    samples: int = Field(default=5, gt=0, le=50, description="For `consistency`: how many replies the model writes.")
    agreement: Literal["equivalent", "entailed", "compatible"] = Field(
        default="equivalent", description="For `consistency`: [when two replies agree](judges.md#consistency)."
    )
    nli_model: NonEmpty = Field(
        default="facebook/bart-large-mnli", description="For `consistency`: the NLI model that compares replies."
    )
    nli_revision: Text | None = Field(default=None, description="The `revision` of `nli_model`.")
    good_label: Text | None = Field(
        default=None, description="For a `classifier` with several labels: the name or number of the good one."
    )
    chat_template: bool = Field(default=True, description="Use the model's chat template, where it has one.")
    max_tokens: int | None = Field(
        default=None, gt=0, description="The longest prompt, in tokens. By default the model's limit, up to 8,192."
    )
    device: Device = Field(
        default="auto", description="`auto`, `cpu`, `mps`, `cuda`, `cuda:N`, or several GPUs: `cuda:0,1`."
    )
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = Field(
        default="auto",
        description="`float32`, `float16`, `bfloat16`, or `auto`: `bfloat16` if the GPU has it, else `float32`.",
    )
    quantize: Literal["4bit", "8bit"] | None = Field(
        default=None, description="[Quantise](models.md#quantised-models) the weights as they load: `4bit` or `8bit`."
    )
    adapter: NonEmpty | None = Field(default=None, description="A PEFT adapter for the model: a hub name or a folder.")
    adapter_revision: Text | None = Field(default=None, description="The `revision` of `adapter`.")
    version: Text = Field(default="", description="For `supplied`: change it whenever the scorer changes.")
    shadow: bool = Field(default=False, description="Do not vote. Score only audits, and report what a vote would add.")

    def expanded(self) -> list[Self]:
        """Return the experts that this entry defines: itself, or one for each of its copies."""
        if self._count == 1 and not self.prompts:
            return [self]
        shared = self.model_dump(exclude_unset=True, exclude={"copies", "prompts"})
        return [
            self.model_validate(shared | {"name": f"{self.name}-{index + 1}"} | self._variation(index))
            for index in range(self._count)
        ]

    @property
    def _count(self) -> int:
        return len(self.prompts) or self.copies

    @property
    def _is_sampled(self) -> bool:
        return self.score == "consistency" or bool(self.temperature)

    @property
    def _uses_built_in_wordings(self) -> bool:
        return not (self.prompt or self.prompts or self.score == "classifier")

    def _variation(self, index: int) -> dict[str, Any]:
        """Return the settings in which the copy at `index` differs from the others."""
        changes: dict[str, Any] = {}
        if self._is_sampled:
            changes["seed"] = self.seed + index
        if self.prompts:
            changes["prompt"] = self.prompts[index]
        if self._uses_built_in_wordings:
            changes["wording"] = (self.wording - 1 + index) % WORDINGS + 1
        return changes

    @model_validator(mode="after")
    def _keys_suit_the_score(self) -> Self:
        if unused := self.model_fields_set - {"name", "score", "shadow"} - KEYS_BY_SCORE[self.score]:
            raise ValueError(f"`{min(unused)}` has no meaning with `score: {self.score}`. Remove it")
        if self.server and self.server.needs_tokenizer and not self.model:
            raise ValueError("needs a `model` beside its `server`, to load the tokenizer from: a hub name or a folder")
        if self.score != "supplied" and not (self.model or self.server):
            raise ValueError("needs a `model`, or `score: supplied`")
        if self.score == "consistency" and self.temperature == 0:
            raise ValueError("`temperature` must be above 0 with `score: consistency`, or every sample is the same")
        custom_prompt = bool(self.prompt or self.prompts)
        for key, is_unused, when in (
            ("prompt", bool(self.prompts), "beside `prompts`"),
            ("wording", custom_prompt, "beside a prompt of your own"),
            ("chat_template", custom_prompt and self.score == "classifier", "beside a classifier's prompt"),
            ("adapter_revision", not self.adapter, "without an `adapter`"),
            ("aliases", self.self_judge, "without `self_judge: false`"),
            ("window", self.aggregate == "mean", "with `aggregate: mean`"),
            ("seed", not self._is_sampled, "without a `temperature` above 0"),
            ("max_new_tokens", self.constrained, "with `constrained: true`"),
        ):
            if is_unused and key in self.model_fields_set:
                raise ValueError(f"`{key}` has no meaning {when}. Remove it")
        return self

    @model_validator(mode="after")
    def _server_can_give_the_score(self) -> Self:
        if not self.server:
            return self
        scores = SCORES_BY_KIND[self.server.kind]
        if self.score not in scores:
            raise ValueError(
                f"a server of `kind: {self.server.kind}` cannot give `score: {self.score}` exactly. "
                f"It can give {', '.join(scores)}; the rest need a local model"
            )
        if self.constrained or self.temperature:
            raise ValueError("`constrained`, and a `temperature` above 0, need a local model and not a `server`")
        if self.reasoning_tokens:
            raise ValueError("`reasoning_tokens` needs a local model and not a `server`")
        if unused := self.model_fields_set & {"device", "dtype", *WEIGHT_KEYS}:
            raise ValueError(f"`{min(unused)}` has no meaning beside a `server`, which chooses its own. Remove it")
        if self.answer_prefix and not self.server.needs_tokenizer:
            raise ValueError("`answer_prefix` cannot be used with `kind: chat`, where the server begins the answer")
        tokenizer_keys = self.model_fields_set & {"model", "revision", "chat_template"}
        if tokenizer_keys and not self.server.needs_tokenizer:
            raise ValueError(
                f"`{min(tokenizer_keys)}` has no meaning with `kind: chat`, where the server has the tokenizer and "
                "`server.model` names the model. Remove it"
            )
        return self

    @model_validator(mode="after")
    def _copies_differ(self) -> Self:
        if self.prompts and "copies" in self.model_fields_set and self.copies != len(self.prompts):
            raise ValueError(f"has {self.copies} `copies` but {len(self.prompts)} `prompts`. Give one prompt for each")
        if len({str(self._variation(index)) for index in range(self._count)}) < self._count:
            limit = f" beyond {WORDINGS}" if self._uses_built_in_wordings else ""
            raise ValueError(f"its copies{limit} would be identical. Give each a prompt of its own in `prompts`")
        if self._count > 1 and len(f"{self.name}-{self._count}") > LONGEST_EXPERT_NAME:
            raise ValueError(
                f"its `name` would be over {LONGEST_EXPERT_NAME} characters with a copy's number added. Shorten it"
            )
        return self


def _with_copies(experts: list[ExpertSettings]) -> list[ExpertSettings]:
    return [copy for expert in experts for copy in expert.expanded()]


Experts = Annotated[list[ExpertSettings], AfterValidator(_with_copies)]
"""The list under `experts`. Validation expands `copies`, so afterwards each copy is an expert like any other."""
