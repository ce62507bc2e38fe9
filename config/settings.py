"""The top-level settings, and those of each stream. Each `description` is copied into docs/settings.md."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from mc3d.config.experts import Experts, ExpertSettings
from mc3d.config.review import ReviewSettings
from mc3d.config.section import Section
from mc3d.config.security import TextSettings, TlsSettings, Tokens, TokenSettings
from mc3d.config.segments import Segments
from mc3d.config.values import (
    DriftThreshold,
    Duration,
    Listen,
    Name,
    RefreshEvery,
    StoreUrl,
    is_loopback,
    parse_address,
)
from mc3d.crc import Guarantee, Strategy
from mc3d.crc.terms import DEFAULT_DELTA, UNGUARANTEED, Terms

DEFAULT_STREAM = "default"
DEFAULT_LISTEN = "127.0.0.1:8750"


class AuditSettings(Section):
    """The `audit` section: how many pairs are drawn at random for people to label."""

    rate: float = Field(
        default=0.05,
        ge=0,
        le=1,
        description="The share of pairs drawn at random for a human label. With `per_day`, the default is 1.",
    )
    per_day: int | None = Field(
        default=None,
        gt=0,
        le=10**9,
        description="A budget: the most audits in a UTC day, cold starts and boosts included. At the top level, it is "
        "one total for all the streams that do not set their own.",
    )
    boost: float = Field(
        default=4,
        ge=1,
        le=1e6,
        description="The factor on the rate after a warning or a traffic change. 1 means no boost.",
    )
    boost_for: Duration = Field(
        default="1d",  # type: ignore[assignment]
        description="How long a boost lasts, unless it draws a window's worth of extra audits first.",
    )
    expire_after: Duration = Field(
        default="14d",  # type: ignore[assignment]
        description="When an unlabelled audit stops being pending. A label that comes later still counts.",
    )


class CalibrationSettings(Section):
    """The `calibration` section: how many labels a calibration uses, and when it is renewed."""

    window: int = Field(
        default=500, gt=0, le=1_000_000, description="How many of the newest usable labels a calibration uses."
    )
    minimum: int = Field(
        default=100, gt=0, description="The fewest usable labels to calibrate on. The default is capped at `window`."
    )
    refresh_every: RefreshEvery = Field(
        default="auto",
        description="Recalibrate after this many new labels: a number, `auto` for half a window, or `off`.",
    )
    stale_after: Duration = Field(
        default="30d",  # type: ignore[assignment]
        description="The stream is stale if fewer than `minimum` labelled pairs are younger than this.",
    )
    debt: bool = Field(default=True, description="Pay back errors above α, by fitting later calibrations below it.")


class DriftSettings(Section):
    """The `drift` section: when the monitor raises an alarm, and how often it checks."""

    threshold: DriftThreshold = Field(
        default="auto", description="The ratio drift that raises an alarm: a number, or `auto`."
    )
    risk: bool = Field(default=True, description="Also raise an alarm when the audits show too many errors.")
    check_every: Duration = Field(
        default="30s",  # type: ignore[assignment]
        description="How often the monitor checks the stream's labels.",
    )


class StreamSettings(Section):
    """The settings that each stream can set for itself."""

    alpha: float = Field(default=0.1, gt=0, lt=1, description="The risk (error rate) to stay under.")
    strategy: Strategy = Field(
        default="mc3", description="`mc3`, `pooled`, `weighted`, `voting`, `average`, or `single` for one expert."
    )
    guarantee: Guarantee = Field(
        default="expected",
        description="The kind of promise: `expected`, `high_probability`, `accepted_error` or `cost_sensitive`.",
    )
    delta: float = Field(
        default=DEFAULT_DELTA,
        gt=0,
        lt=1,
        description="For `high_probability` and `accepted_error`: the chance that a calibration's risk exceeds α.",
    )
    deferral_cost: float | None = Field(
        default=None, gt=0, lt=1, description="For `cost_sensitive`: what a deferral costs, if a wrong verdict costs 1."
    )
    tie_break: bool = Field(
        default=False, description="Accept a random share of the pairs whose margin equals the threshold."
    )
    in_doubt: Literal["ramp", "carry_on", "defer"] = Field(
        default="ramp", description="What a recovering or stale stream does: `ramp`, `carry_on` or `defer`."
    )
    segments: Segments = Field(
        default={},
        description="The [segments](segments.md) to watch: a field and its values, such as `{topic: [crisis]}`.",
    )
    audit: AuditSettings = AuditSettings()
    calibration: CalibrationSettings = CalibrationSettings()
    drift: DriftSettings = DriftSettings()
    review: ReviewSettings = ReviewSettings()

    @field_validator("strategy", mode="before")
    @classmethod
    def _has_a_guarantee(cls, strategy: object) -> object:
        if strategy == UNGUARANTEED:
            raise ValueError(f"{UNGUARANTEED} has no guarantee, so it cannot be served. Use mc3, which adds one")
        return strategy


class LimitSettings(Section):
    """The `limits` section: bounds on requests, memory and time."""

    body_bytes: int = Field(default=32 * 2**20, ge=1024, description="The largest request body.")
    batch_pairs: int = Field(default=10_000, gt=0, description="The most pairs or labels in one request.")
    queue_pairs: int | None = Field(
        default=None,
        gt=0,
        description="The most pairs in progress. By default 1,000, or 50,000 when every score is supplied.",
    )
    batch_tokens: int = Field(default=2048, gt=0, description="The most tokens that one forward pass computes.")
    prefix_cache_bytes: int | None = Field(
        default=None,
        ge=0,
        description="The size of each model's cache of prompt prefixes. By default 256 MiB, or 1 GiB on a GPU.",
    )
    expert_timeout: Duration = Field(
        default="5m",  # type: ignore[assignment]
        description="An expert that takes longer to score 32 pairs, or to write one more token, counts as hung.",
    )


class Settings(StreamSettings):
    """A whole settings file. The stream settings at its top level are the defaults for every stream."""

    experts: Experts = Field(min_length=1, description="The panel of experts.")
    criterion: str = Field(
        default="the more relevant, coherent and helpful next turn",
        min_length=1,
        description='What "better" means. It completes the question "Which response is …?".',
    )
    keep_thoughts: bool = Field(
        default=False, description="Show judges and reviewers a model's [thoughts](conversations.md#thoughts)."
    )
    skip_experts: bool = Field(
        default=True, description="Ask the cheapest experts first, and the others only if they can change the verdict."
    )
    listen: Listen = Field(
        default=DEFAULT_LISTEN, description="An IP address and port. Without a list of `tokens`, it must be loopback."
    )
    store: StoreUrl = Field(
        default="sqlite:///mc3d.db",
        repr=False,
        description="A SQLite file on a local disk, or a `postgresql://` URL. `MC3D_STORE` overrides it.",
    )
    tokens: Tokens = Field(
        default=[],
        description="Who may call the daemon. With none, [only its owner](access.md#the-owners-token) may. "
        "`off` lets in every user of the machine.",
    )
    tls: TlsSettings = TlsSettings()
    text: TextSettings = TextSettings()
    log_format: Literal["text", "json"] = Field(
        default="text", description="`text`, or `json` for one object per line."
    )
    streams: dict[Name, StreamSettings] = Field(
        default={},
        description="More streams, by name. Each may override the keys from `alpha` to `review`.",
    )
    limits: LimitSettings = LimitSettings()

    @property
    def url(self) -> str:
        """The URL at which a client on the same machine reaches the daemon."""
        return parse_address(self.listen).url(tls=bool(self.tls.certificate))

    @property
    def listed_tokens(self) -> list[TokenSettings]:
        """The entries under `tokens`. There are none if that is `off`."""
        return [] if self.tokens == "off" else self.tokens

    @cached_property
    def has_several_senders(self) -> bool:
        """Whether pairs may be sent under more than one token name."""
        return len({token.name for token in self.listed_tokens if {"submit", "admin"}.intersection(token.roles)}) > 1

    @property
    def voters(self) -> list[ExpertSettings]:
        """The voting experts: all but the shadows."""
        return [expert for expert in self.experts if not expert.shadow]

    @property
    def learner(self) -> str | None:
        """The name of the expert with `score: learned`, if there is one."""
        return next((expert.name for expert in self.experts if expert.score == "learned"), None)

    @property
    def runs_models(self) -> bool:
        """Whether any voting expert runs a model, so that a decision has to wait for one."""
        return any(expert.score != "supplied" for expert in self.voters)

    @property
    def queue_pairs(self) -> int:
        """The most pairs in progress: `limits.queue_pairs`, or its default for this panel."""
        return self.limits.queue_pairs or (1000 if self.runs_models else 50_000)

    @cached_property
    def by_stream(self) -> dict[str, StreamSettings]:
        """Each stream's complete settings, by name. The stream `default` is always among them."""
        overrides = {DEFAULT_STREAM: StreamSettings(), **self.streams}
        return {name: self._inherit(stream) for name, stream in overrides.items()}

    @cached_property
    def own_budgets(self) -> frozenset[str]:
        """The streams that set their own `audit.per_day`, if only to null. The top-level budget does not cover them."""
        return frozenset(name for name, stream in self.streams.items() if "per_day" in stream.audit.model_fields_set)

    def on_same_budget(self, stream: str, candidates: Iterable[str] = ()) -> list[str]:
        """Return the streams whose audits count against this stream's budget, itself included if it has a budget.

        `candidates` may add streams that are no longer in the settings. Today's audits of those still cost the team.
        """
        if self.by_stream[stream].audit.per_day is None:
            return []
        if stream in self.own_budgets:
            return [stream]
        return [name for name in dict.fromkeys([*self.by_stream, *candidates]) if name not in self.own_budgets]

    def _inherit(self, stream: StreamSettings) -> StreamSettings:
        """Lay a stream's keys over those of the top level, and fill in the defaults that depend on other keys."""
        merged: dict[str, Any] = self.model_dump(include=set(StreamSettings.model_fields), exclude_unset=True)
        for key, value in stream.model_dump(exclude_unset=True).items():
            if isinstance(getattr(stream, key), Section):  # A section is inherited key by key.
                merged[key] = merged.get(key, {}) | value
            else:
                merged[key] = value
        calibration = merged.get("calibration", {})
        if "window" in calibration:
            calibration.setdefault("minimum", min(CalibrationSettings().minimum, calibration["window"]))
        if merged.get("audit", {}).get("per_day"):
            merged["audit"].setdefault("rate", 1.0)
        return StreamSettings.model_validate(merged)

    def _key_prefix(self, stream: str) -> str:
        """Return what comes before a stream's keys in an error message."""
        return f"streams.{stream}." if stream in self.streams else ""

    @model_validator(mode="after")
    def _experts_and_streams_agree(self) -> Self:
        names = [expert.name.casefold() for expert in self.experts]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"experts: two are named {twice[0]}. Names must differ by more than letter case")
        voters = len(self.voters)
        if not voters:
            raise ValueError("experts: at least one must not be a shadow, since shadows do not vote")
        for name, stream in self.by_stream.items():
            prefix = self._key_prefix(name)
            if stream.strategy == "single" and voters > 1:
                raise ValueError(f"{prefix}strategy: single takes one expert, and there are {voters}")
            if stream.calibration.minimum > stream.calibration.window:
                raise ValueError(f"{prefix}calibration.minimum: cannot be larger than calibration.window")
        return self

    @model_validator(mode="after")
    def _a_head_can_learn(self) -> Self:
        learned = [expert for expert in self.experts if expert.score == "learned"]
        if len(learned) > 1:
            raise ValueError("experts: only one may have `score: learned`")
        if learned and learned[0].shadow:
            raise ValueError("experts: `score: learned` cannot be a shadow. It gets no say until it does better anyway")
        if learned and self.text.keep == "none":
            raise ValueError("text.keep: cannot be none with `score: learned`, whose features are kept with the text")
        return self

    @model_validator(mode="after")
    def _guarantees_have_what_they_need(self) -> Self:
        for name, stream in self.by_stream.items():
            if stream.guarantee == "cost_sensitive" and stream.deferral_cost is None:
                raise ValueError(f"{self._key_prefix(name)}deferral_cost: is required with `guarantee: cost_sensitive`")
        terms = {name: Terms.of(stream) for name, stream in self.by_stream.items()}
        for name, overrides in self.streams.items():
            _refuse_unused_parameters(overrides, [terms[name]], self._key_prefix(name))
        _refuse_unused_parameters(self, list(terms.values()), prefix="")
        return self

    @model_validator(mode="after")
    def _access_and_privacy_agree(self) -> Self:
        if not self.listed_tokens and not is_loopback(parse_address(self.listen).host):
            raise ValueError("listen: must be a loopback address, such as 127.0.0.1:8750, unless `tokens` are listed")
        names = [token.name for token in self.listed_tokens]
        if reserved := {"daemon", "SIGHUP"}.intersection(names):
            raise ValueError(f"tokens: {min(reserved)} is a name under which mc3d records its changes. Choose another")
        if self.text.keep == "none" and len(self.voters) < len(self.experts):
            raise ValueError("text.keep: cannot be none with a shadow expert, since a shadow scores the stored text")
        return self


def _refuse_unused_parameters(written: StreamSettings, affected: list[Terms], prefix: str) -> None:
    """Raise ValueError if `written` sets `delta` or `deferral_cost`, and none of the streams affected uses it."""
    for key in sorted(written.model_fields_set & {"delta", "deferral_cost"}):
        if getattr(written, key) is not None and all(getattr(terms, key) is None for terms in affected):
            raise ValueError(f"{prefix}{key}: has no meaning with `guarantee: {affected[0].guarantee}`. Remove it")
