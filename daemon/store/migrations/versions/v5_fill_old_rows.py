"""Format 5: fill in what older releases left out of their rows, so that no reader needs a fallback.

No table changes. The defaults and the fingerprint's formula are copies, because a migration must do the same in every
later release. A row's age cannot be told from the store's format, since an upgraded store keeps its old rows.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"

Json = dict[str, Any]

ROWS_AT_ONCE = 200

events = sa.table(
    "events", sa.column("id"), sa.column("at"), sa.column("kind"), sa.column("reason"), sa.column("detail", sa.JSON())
)
calibrations = sa.table(
    "calibrations", sa.column("id"), sa.column("stream"), sa.column("panel"), sa.column("body", sa.JSON())
)
decisions = sa.table("decisions", sa.column("decided_at", sa.Double()), sa.column("calibration"), sa.column("panel"))
streams = sa.table("streams", sa.column("name"), sa.column("panel"), sa.column("state", sa.JSON()))

IS_START_OR_RELOAD = events.c.kind.in_(["start", "reload"])

FORMAT_1_STREAM_DEFAULTS: Json = {
    "alpha": 0.1,
    "strategy": "mc3",
    "audit": {"rate": 0.05, "expire_after": 1209600.0},
    "calibration": {"window": 500, "minimum": 100},
    "drift": {"threshold": "auto", "check_every": 30.0},
}

# The keys that formats 2 to 4 added, with their defaults as a start records them.
ADDED_STREAM_SETTINGS: Json = {
    "guarantee": "expected",
    "delta": 0.05,
    "deferral_cost": None,
    "tie_break": False,
    "in_doubt": "carry_on",
    "audit": {"per_day": None, "boost": 4.0, "boost_for": 86400.0},
    "calibration": {"refresh_every": "auto", "stale_after": 2592000.0},
    "drift": {"risk": True},
    "review": {"deferred": 1.0, "reviewers": 1, "dimensions": [], "lease": "600s", "expire_after": "1209600s"},
}
ADDED_TOP_LEVEL_SETTINGS: Json = ADDED_STREAM_SETTINGS | {
    "skip_experts": True,
    "tokens": [],
    "tls": {"certificate": None, "key": None},
    "text": {"keep": "needed", "keep_for": 2592000.0, "keys": []},
    "log_format": "text",
    "limits": {"prefix_cache_bytes": None, "expert_timeout": 300.0},
}
ADDED_EXPERT_SETTINGS: Json = {
    "server": None,
    "wording": 1,
    "copies": 1,
    "prompts": [],
    "self_judge": True,
    "aliases": [],
    "subtract_prior": False,
    "top_k": 20,
    "aggregate": "mean",
    "window": 16,
    "constrained": False,
    "temperature": None,
    "seed": 0,
    "max_new_tokens": None,
    "samples": 5,
    "agreement": "equivalent",
    "nli_model": "facebook/bart-large-mnli",
    "nli_revision": None,
    "good_label": None,
    "shadow": False,
}
ADDED_STATE: Json = {"baseline_labels": 0, "watch_from": 0, "recovered_from": None, "picked": False}


def upgrade() -> None:
    """Bring a store from format 4 to format 5."""
    _fill_last_settings()  # This must come first: it recognises format 1 by a missing key that the next step adds.
    _fill_starts_and_reloads()
    _fill_calibration_events()
    _fill_guarantees()
    _fill_stream_states()
    _fill_decision_panels()


def _fill_last_settings() -> None:
    """Complete the settings that the next start compares with. Nothing reads earlier ones, so they stay as they are."""
    newest = sa.select(events).where(IS_START_OR_RELOAD).order_by(events.c.id.desc()).limit(1)
    event = op.get_bind().execute(newest).first()
    if event is None:
        return
    recorded = event.detail["settings"]
    by_stream = recorded["streams"]
    is_format_1 = "streams" not in event.detail
    if is_format_1:
        by_stream = {name: _format_1_stream_in_full(name, recorded) for name in by_stream}
    settings = _with_defaults(recorded, ADDED_TOP_LEVEL_SETTINGS) | {
        "experts": [_with_defaults(expert, ADDED_EXPERT_SETTINGS) for expert in recorded["experts"]],
        "streams": {name: _with_defaults(stream, ADDED_STREAM_SETTINGS) for name, stream in by_stream.items()},
    }
    _set_detail(event, event.detail | {"settings": settings})


def _format_1_stream_in_full(name: str, settings: Json) -> Json:
    """Return the settings that a stream ran with, which is what later formats record.

    Format 1 recorded the default for each key that a stream inherited from the top level. A stream that set a key to
    its default looks the same. For α and the strategy, the stream's last calibration tells the two apart; any other
    key counts as inherited.
    """
    recorded = settings["streams"][name]
    stream = _inherit(recorded, settings, FORMAT_1_STREAM_DEFAULTS)

    calibration = stream["calibration"]
    if calibration["minimum"] == FORMAT_1_STREAM_DEFAULTS["calibration"]["minimum"]:
        calibration["minimum"] = min(calibration["minimum"], calibration["window"])

    newest = sa.select(calibrations.c.body).where(calibrations.c.stream == name).order_by(calibrations.c.id.desc())
    if last_calibration := op.get_bind().scalar(newest.limit(1)):
        for key in ("alpha", "strategy"):
            if last_calibration[key] == recorded[key]:
                stream[key] = recorded[key]
    return stream


def _inherit(stream: Json, top_level: Json, defaults: Json) -> Json:
    """Return the stream's settings, with the top level's value wherever the stream has the default."""
    merged = dict(stream)
    for key, default in defaults.items():
        if isinstance(default, dict):
            merged[key] = _inherit(stream[key], top_level[key], default)
        elif stream[key] == default:
            merged[key] = top_level[key]
    return merged


def _fill_starts_and_reloads() -> None:
    """Add the changes, shadows and streams, none of which format 1 recorded."""
    for event in _in_pages(events, IS_START_OR_RELOAD):
        stream_names = list(dict.fromkeys(["default", *event.detail["settings"]["streams"]]))
        _set_detail(event, _with_defaults(event.detail, {"changed": [], "shadows": {}, "streams": stream_names}))


def _fill_calibration_events() -> None:
    """Add the trigger, which format 1 recorded as the event's reason."""
    for event in _in_pages(events, events.c.kind == "calibration"):
        _set_detail(event, _with_defaults(event.detail, {"trigger": event.reason}))


def _fill_guarantees() -> None:
    """Name the guarantee of each calibration from the time when there was only one."""
    for calibration in _in_pages(calibrations):
        if "guarantee" not in calibration.body:
            body = calibration.body | {"guarantee": "expected"}
            op.execute(calibrations.update().where(calibrations.c.id == calibration.id).values(body=body))


def _fill_stream_states() -> None:
    """Add the parts of the policy's state that format 1 did not have."""
    for name, panel, state in op.get_bind().execute(sa.select(streams)).all():
        if (filled := _with_defaults(state, ADDED_STATE)) != state:
            op.execute(streams.update().where(streams.c.name == name, streams.c.panel == panel).values(state=filled))


def _fill_decision_panels() -> None:
    """Give each decision of formats 1 and 2 its calibration's panel or, with no calibration, the one that ran then."""
    lacks_panel = decisions.c.panel.is_(None)
    last_decided_at = op.get_bind().scalar(sa.select(sa.func.max(decisions.c.decided_at)).where(lacks_panel))
    if last_decided_at is None:
        return
    calibrated = sa.select(calibrations.c.panel).where(calibrations.c.id == decisions.c.calibration).scalar_subquery()
    panel = sa.func.coalesce(calibrated, _panel_at_decision(until=last_decided_at))
    op.execute(decisions.update().where(lacks_panel).values(panel=panel))


def _panel_at_decision(until: float) -> sa.ColumnElement[Any]:
    """Return SQL for the panel of the last start or reload before a decision, for decisions up to `until`."""
    panel = None
    replaced: list[tuple[sa.ColumnElement[bool], str]] = []
    for event in _in_pages(events, IS_START_OR_RELOAD):
        next_panel = _panel_fingerprint(event.detail["experts"])
        if panel is None:
            panel = next_panel
        elif next_panel != panel and event.at <= until:
            replaced.append((decisions.c.decided_at < event.at, panel))
            panel = next_panel
    return sa.case(*replaced, else_=panel) if replaced else sa.literal(panel, sa.Text())


def _panel_fingerprint(voting_experts: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(voting_experts, sort_keys=True).encode()).hexdigest()[:16]


def _with_defaults(stored: Json, defaults: Json) -> Json:
    """Return a copy in which each missing key, at any depth, has its default."""
    filled = dict(stored)
    for key, default in defaults.items():
        if key not in stored:
            filled[key] = default
        elif isinstance(default, dict):
            filled[key] = _with_defaults(stored[key], default)
    return filled


def _set_detail(event: sa.Row[*tuple[Any, ...]], detail: Json) -> None:
    if detail != event.detail:
        op.execute(events.update().where(events.c.id == event.id).values(detail=detail))


def _in_pages(table: sa.TableClause, *conditions: sa.ColumnElement[bool]) -> Iterator[sa.Row[*tuple[Any, ...]]]:
    """Yield the rows in the order of their ids. No query stays open, so the caller may update them."""
    page = sa.select(table).where(*conditions).order_by(table.c.id).limit(ROWS_AT_ONCE)
    last_id = 0
    while rows := op.get_bind().execute(page.where(table.c.id > last_id)).all():
        yield from rows
        last_id = rows[-1].id
