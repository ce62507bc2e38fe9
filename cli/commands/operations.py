"""Commands that change what a daemon does or stores. The daemon records who ran each, when and why."""

from typing import Annotated

from pydantic import ValidationError
from typer import Argument, BadParameter, Option

from mc3d.cli.options import By, Config, Json, OneStream, Reason, Url, connect, parse_time, signed
from mc3d.cli.output.console import note, print_json, print_result, say
from mc3d.cli.output.recalibrations import INSTEAD, print_preview, why_still_stale
from mc3d.cli.output.views import print_calibration, print_concerns, print_condition
from mc3d.config.settings import DEFAULT_STREAM
from mc3d.daemon.records.errors import Problem, first_fault
from mc3d.daemon.records.head_wording import describe_no_head
from mc3d.daemon.records.operations import DatedOrder, ErasureOrder, StreamOrder
from mc3d.daemon.records.status import Status


def recalibrate(
    stream: OneStream = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="From now on, use only labels of pairs since this time.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the active calibration beside the new, and change nothing.")
    ] = False,
    reason: Reason = None,
    by: By = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Calibrate a stream on its window now."""
    order = DatedOrder(**dict(signed(by, reason)), stream=stream, since=parse_time(since, "--since"))
    with connect(url, config) as client:
        name, before = stream or DEFAULT_STREAM, client.status()
        if dry_run:
            preview = client.preview(order)
            _tell_concerns(before, name, as_json=as_json)
            print_result(preview, print_preview, as_json=as_json)
            return
        new = client.recalibrate(order)
        after = client.status()
    _tell_concerns(after, name, as_json=as_json)
    old = before.streams[name].calibration
    # The same thresholds can still end a recovery, or replace a picked calibration.
    same_state = before.streams[name].state == after.streams[name].state
    still_stale = after.streams[name].unpaused_state == "stale"
    tell = note if as_json else say
    if old and old.decides_as(new) and old.picked == new.picked and same_state and not still_stale:
        tell(f"This changed nothing: calibration {new.id} has the same thresholds as calibration {old.id}. {INSTEAD}")
    print_result(new, print_calibration, as_json=as_json)
    if still_stale:
        tell(why_still_stale(after.streams[name]))


def rollback(
    calibration: Annotated[int, Argument(metavar="ID", min=1, help="From `mc3d history`.")],
    reason: Reason = None,
    by: By = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Restore an earlier calibration. It stays in force until new labels replace it."""
    with connect(url, config) as client:
        copy = client.roll_back(calibration, signed(by, reason))
        after = client.status()
    _tell_concerns(after, copy.stream, as_json=as_json)
    print_result(copy, print_calibration, as_json=as_json)
    # A calibration does not show that its only expert is a learned one.
    learning = after.streams[copy.stream].learning
    if learning and learning.alone and not copy.head and not as_json:
        say(describe_no_head(learning))


def mark_change(
    stream: OneStream = None,
    since: Annotated[str | None, Option(metavar="TIME", help="When it changed; by default now.")] = None,
    reason: Reason = None,
    by: By = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Announce a change of traffic, such as a new chatbot release, and start the recovery."""
    order = DatedOrder(**dict(signed(by, reason)), stream=stream, since=parse_time(since, "--since"))
    with connect(url, config) as client:
        _print_stream(client.steer("changes", order), stream, as_json)


def pause(
    stream: OneStream = None,
    reason: Reason = None,
    by: By = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Defer every pair of a stream, until `resume`."""
    with connect(url, config) as client:
        order = StreamOrder(**dict(signed(by, reason)), stream=stream)
        _print_stream(client.steer("pause", order), stream, as_json)


def resume(
    stream: OneStream = None,
    reason: Reason = None,
    by: By = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Let the panel decide a paused stream's pairs again."""
    with connect(url, config) as client:
        order = StreamOrder(**dict(signed(by, reason)), stream=stream)
        _print_stream(client.steer("resume", order), stream, as_json)


def withdraw(
    import_id: Annotated[int, Argument(metavar="ID", min=1, help="From `mc3d imports`.")],
    reason: Reason = None,
    by: By = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Withdraw an import. Its labels stop counting, and calibrations that used them are retired for good."""
    with connect(url, config) as client:
        result = client.withdraw(import_id, signed(by, reason))
        _tell_concerns(client.status(), as_json=as_json)
        if as_json:
            print_json(result)
            return
        say(f"Import {import_id} is withdrawn: {result.removed} pairs left the calibration sample.")
        for calibration in result.calibrations:
            print_calibration(calibration)
        if len(result.retired) > len(result.calibrations):
            say(f"Calibrations taken out of service: {', '.join(map(str, result.retired))}. See `mc3d status`.")


def reload(reason: Reason = None, by: By = None, url: Url = None, config: Config = None, as_json: Json = False) -> None:
    """Have the daemon read its settings file again, as SIGHUP does. Invalid settings change nothing."""
    with connect(url, config) as client:
        result = client.reload(signed(by, reason))
        _tell_concerns(client.status(), as_json=as_json)
    if as_json:
        print_json(result)
    else:
        say(f"Reloaded. Changed: {', '.join(result.changed) or 'nothing'}.")


def _print_stream(status: Status, stream: str | None, as_json: bool) -> None:
    name = stream or DEFAULT_STREAM
    stream_status = status.streams[name]
    if as_json:
        print_json(stream_status)
    else:
        print_condition(name, stream_status)


def _tell_concerns(status: Status, stream: str | None = None, *, as_json: bool) -> None:
    """Print what is wrong with one stream, or with all that are in use. Beside JSON, it goes to standard error."""
    streams = {stream: status.streams[stream]} if stream else status.streams_in_use
    for name, stream_status in streams.items():
        print_concerns(name, stream_status, note if as_json else say)


def erase(
    ids: Annotated[list[str] | None, Argument(metavar="[PAIR_ID]...")] = None,
    groups: Annotated[
        list[str] | None, Option("--group", help="Every pair of this conversation. May be repeated.")
    ] = None,
    whole_conversations: Annotated[
        bool, Option("--whole-conversations", help="Also the other pairs in the conversations of those pairs.")
    ] = False,
    reason: Reason = None,
    by: By = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Permanently remove the text, metadata, id and group of pairs or conversations. Scores and labels stay."""
    if not (ids or groups):
        raise BadParameter("Name the pairs by their ids, or a conversation with --group.")
    try:
        order = ErasureOrder(
            **dict(signed(by, reason)), ids=ids or [], groups=groups or [], whole_conversations=whole_conversations
        )
    except ValidationError as error:
        raise Problem(str(first_fault(error))) from None
    with connect(url, config) as client:
        erasure = client.erase(order)
    if as_json:
        print_json(erasure)
    elif erasure.pairs:
        say(f"Pairs erased: {erasure.pairs}. Of them, {erasure.had_text} still had text in the store.")
    if unknown := erasure.unknown_ids + erasure.unknown_groups:
        raise Problem(f"Not erased, because the daemon knows no such pair or group: {', '.join(unknown)}.")
