"""Commands that keep text where it belongs."""

from pathlib import Path
from typing import Annotated

from pydantic import ValidationError
from typer import Argument, BadParameter, Option

from mc3d.cli.options import By, Config, Json, Reason, Url, connect, required_settings, signed
from mc3d.cli.output.console import note, print_json, say
from mc3d.daemon.assembly import expert_specs
from mc3d.daemon.records.errors import Problem, first_fault
from mc3d.daemon.records.operations import ErasureOrder
from mc3d.judges.specs import LocalSpec, ServedSpec


def erase(
    ids: Annotated[list[str] | None, Argument(metavar="[PAIR_ID]...")] = None,
    groups: Annotated[
        list[str] | None, Option("--group", help="Every pair of this conversation. May be repeated.")
    ] = None,
    whole: Annotated[
        bool, Option("--whole-conversations", help="Also the other pairs in the conversations of those pairs.")
    ] = False,
    reason: Reason = None,
    by: By = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Remove the text and metadata of pairs or conversations for good. Scores and labels stay."""
    if not (ids or groups):
        raise BadParameter("Name the pairs by their ids, or a conversation with --group.")
    try:
        order = ErasureOrder(**dict(signed(by, reason)), ids=ids or [], groups=groups or [], whole_conversations=whole)
    except ValidationError as error:
        raise Problem(str(first_fault(error))) from None
    with connect(url, config) as client:
        done = client.erase(order)
    if as_json:
        print_json(done)
    elif done.pairs:
        say(f"Pairs erased: {done.pairs}. Of them, {done.had_text} still had text in the store.")
    if unknown := done.unknown_ids + done.unknown_groups:
        raise Problem(f"Not erased, because the daemon knows no such pair or group: {', '.join(unknown)}.")


def pull(
    to: Annotated[
        Path | None, Option(metavar="DIR", help="A folder to carry to the site; by default this machine's cache.")
    ] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Download the panel's models without loading them, for a site with no internet."""
    from mc3d.judges.runners.downloads import pull_model, pull_tokenizer

    pulled = []
    specs = expert_specs(required_settings(config))
    whole = [(own.source, own.revision) for spec in specs if isinstance(spec, LocalSpec) for own in spec.models]
    served = [(spec.judge.model.source, spec.judge.model.revision) for spec in specs if isinstance(spec, ServedSpec)]
    for source, revision in dict.fromkeys(whole + served):
        if Path(source).is_absolute():
            note(f"{source} is a folder. Copy it as it is.")
            continue
        note(f"Fetching {source}.")
        pulled.append((pull_model if (source, revision) in whole else pull_tokenizer)(source, revision, to))
    if as_json:
        print_json({"models": [model._asdict() for model in pulled]})
        return
    for model in pulled:
        say(f"{model.source} at {model.commit}: {model.size / 1e9:.2f} GB")
    where = f"Copy {to} with its links, and there set HF_HOME to it and" if to else "To use no network, set"
    say(f"{where} HF_HUB_OFFLINE=1." if pulled else "The panel has no model from the hub.")
