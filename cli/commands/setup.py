"""Commands that set a daemon up and run it."""

import logging
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from mc3d.cli.file_options import reads_a_file
from mc3d.cli.offline.shortfalls import notes_on_budgets
from mc3d.cli.options import Config, Json
from mc3d.cli.output.console import note, print_json, say
from mc3d.cli.output.memory import print_memory
from mc3d.config import owner
from mc3d.config.loader import DEFAULT_CONFIG, ReadyPanel, ready_panel, ready_settings, required_settings
from mc3d.config.secrets import read_certificate, read_text_keys, read_tokens
from mc3d.config.section import SettingsError
from mc3d.config.settings import Settings
from mc3d.config.values import SECONDS, sqlite_path, without_password
from mc3d.crc.terms import Terms
from mc3d.daemon.assembly import check_servers, expert_specs
from mc3d.daemon.records.calibrations import short_form
from mc3d.daemon.records.errors import Problem, Refusal
from mc3d.daemon.telemetry.logs import configure_logging
from mc3d.files.source import Source
from mc3d.judges.expert import JudgeError
from mc3d.judges.light_install import is_light, require_loadable, why_unloadable
from mc3d.judges.specs import LocalSpec, ServedSpec


def init(
    panel: Annotated[
        ReadyPanel,
        Option(
            help="cpu: three small models. gpu24: for one 24 GB GPU. paper: three of 7 to 12 billion. "
            "ollama: three on a local Ollama."
        ),
    ] = "cpu",
    force: Annotated[bool, Option("--force", help="Replace a settings file that exists.")] = False,
    config: Config = None,
) -> None:
    """Write a commented settings file with a ready-made panel."""
    path = config or DEFAULT_CONFIG
    if path.exists() and not force:
        raise Problem(f"{path} exists. Pass --force to replace it.")
    path.write_text(ready_panel(panel), encoding="utf-8")
    next_command = f"mc3d serve --config {path}" if config else "mc3d serve"
    say(f"Wrote {path} with the {panel} panel. Read it, then run `{next_command}`.")
    _note_unloadable_experts(ready_settings(panel))


def check_config(
    config: Config = None,
    memory: Annotated[
        bool, Option(help="Estimate memory from each model's config.json, which may be downloaded.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Check the settings, their secrets, the audit budget and whether the panel fits, without loading a model."""
    settings = required_settings(config)
    expert_specs(settings)
    read_tokens(settings.listed_tokens)
    read_text_keys(settings)
    read_certificate(settings.tls)
    _note_unloadable_experts(settings)
    for warning in check_servers(settings):
        note(warning)
    for warning in notes_on_budgets(settings):
        note(warning)
    if as_json:
        print_json(settings.model_dump() | {"streams": settings.by_stream})
        return
    _print_settings(config or DEFAULT_CONFIG, settings)
    if memory and not is_light():
        print_memory(settings)


def _note_unloadable_experts(settings: Settings) -> None:
    """Say what to install if the experts need it. That is no error, as the settings may be for another machine."""
    if reason := why_unloadable(expert_specs(settings)):
        note(reason)


def _print_settings(path: Path, settings: Settings) -> None:
    store = sqlite_path(settings.store) or without_password(settings.store)
    say(f"{path} is valid. It listens on {settings.listen} and stores in {store}.")
    kept: str = settings.text.keep
    if kept == "needed":
        kept += f" for {settings.text.keep_for / SECONDS['d']:g} days"
    encrypted = "encrypted" if settings.text.keys else "not encrypted"
    say(f"  text kept: {kept}, {encrypted}; TLS: {'on' if settings.tls.key else 'off'}")
    if settings.tokens == "off":
        say("  tokens: off, so every user of this machine can read the text")
    elif not settings.tokens:
        say(f"  token: the owner's, in {owner.token_file()}")
    for token in settings.listed_tokens:
        say(f"  token {token.name}: {', '.join(token.roles)}")
    for expert in settings.experts:
        line = f"  {'shadow' if expert.shadow else 'expert'} {expert.name}: {expert.score}"
        if model := expert.model or (expert.server and expert.server.model):
            line += f" from {model}"
        if expert.adapter:
            line += f" with the adapter {expert.adapter}"
        if expert.quantize:
            line += f" in {expert.quantize}"
        if expert.server:
            line += f" on the {expert.server.kind} server at {expert.server.url}"
        say(line)
    for name, stream in settings.by_stream.items():
        say(f"  stream {name}: {short_form(Terms.of(stream))}, window {stream.calibration.window}")
        if settings.learner:
            say(f"    once {settings.learner} has a head: weighted, with the weights that are taught with it")
        say(f"    audits: {_describe_audits(settings, name)}")


def _describe_audits(settings: Settings, stream: str) -> str:
    audit = settings.by_stream[stream].audit
    rate = f"{100 * audit.rate:g}% of pairs"
    if audit.per_day is None:
        return rate
    budget = f"at most {audit.per_day} a day"
    if others := [name for name in settings.on_same_budget(stream) if name != stream]:
        budget += f", together with {', '.join(others)}"
    return budget if audit.rate == 1 else f"{rate}, and {budget}"


def serve(config: Config = None) -> None:
    """Run the daemon until SIGTERM. SIGHUP reloads the settings."""
    as_json = required_settings(config).log_format == "json"
    configure_logging(logging.INFO, as_json=as_json)
    from mc3d.daemon import lifecycle

    _forbid_core_dumps()
    try:
        lifecycle.serve(partial(required_settings, config))
    except (Problem, Refusal, SettingsError, JudgeError) as error:
        if not as_json:
            raise
        logging.getLogger(__name__).error("%s", error)
        raise Exit(1) from None


def _forbid_core_dumps() -> None:
    """Keep a crash from writing the process's memory, which holds users' text, to a file."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@reads_a_file
def demo(
    data: Annotated[
        Source | None, Option(metavar="FILE", help="Your own labelled pairs. Put a change of traffic halfway.")
    ] = None,
    config: Annotated[
        Path | None,
        Option("--config", "-c", help="Take the experts, criterion, α and strategy from these settings."),
    ] = None,
    keep: Annotated[
        bool, Option("--keep", help="Leave the daemon running, with pairs to review, until Ctrl-C.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Watch real judges calibrate, learn from labels, meet a change of traffic, and recover."""
    from mc3d.cli.offline.demo.report import DemoReport
    from mc3d.cli.offline.demo.story import run_demo

    settings = required_settings(config) if config else None
    run_demo(data, settings, note if as_json else say, print_json if as_json else DemoReport.print, keep=keep)


def pull(
    to: Annotated[
        Path | None, Option(metavar="DIR", help="A folder to carry to the site; by default this machine's cache.")
    ] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Download the panel's models without loading them, for a site with no internet."""
    pulled = []
    settings = required_settings(config)
    specs = expert_specs(settings)
    require_loadable(specs)
    models = [model for spec in specs if isinstance(spec, LocalSpec) for model in spec.models]
    named = [(model.source, model.revision) for model in models]
    local = named + [(model.adapter, model.adapter_revision) for model in models if model.adapter]
    served = [(expert.model, expert.revision) for expert in settings.experts if expert.server and expert.model]
    for server in dict.fromkeys(spec.server for spec in specs if isinstance(spec, ServedSpec)):
        if server.kind == "chat":
            note(f"{server.model} runs on the server at {server.url}. Download it there.")
    for source, revision in dict.fromkeys(local + served):
        # Imported here, because a panel with nothing to fetch needs no torch.
        from mc3d.judges.runners.downloads import pull_model, pull_tokenizer

        if Path(source).is_absolute():
            note(f"{source} is a folder. Copy it as it is.")
            continue
        note(f"Fetching {source}.")
        if (source, revision) in local:
            pulled.append(model := pull_model(source, revision, to))
            if model.base and (source, revision) in named:
                note(f"Fetching {model.base}, which that is an adapter for.")
                pulled.append(pull_model(model.base, model.base_revision, to))
        else:  # A server runs this model, so mc3d needs only its tokenizer.
            pulled.append(pull_tokenizer(source, revision, to))
    if as_json:
        print_json({"models": [{"source": each.source, "commit": each.commit, "size": each.size} for each in pulled]})
        return
    for model in pulled:
        say(f"{model.source} at {model.commit}: {model.size / 1e9:.2f} GB")
    if not pulled:
        say("The panel has no model from the hub.")
    elif to:
        say(f"Copy {to} to the site, keeping its symbolic links. There, set HF_HOME to it and HF_HUB_OFFLINE=1.")
    else:
        say("To use no network, set HF_HUB_OFFLINE=1.")
