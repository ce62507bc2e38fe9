"""Writes the reference part of three pages from the code. With --check, fails if one is stale."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_origin

import typer
from pydantic import BaseModel

from mc3d.cli.main import app
from mc3d.config.loader import section_of
from mc3d.config.settings import Settings
from mc3d.daemon.telemetry.gauges import READINGS
from mc3d.daemon.telemetry.metrics import Metrics
from mc3d.daemon.telemetry.replica import ReplicaFacts

MARK = "<!-- The rest is written by `make docs`. -->\n"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def setting_rows(section: type[BaseModel], prefix: str = "") -> Iterator[list[str]]:
    for name, field in section.model_fields.items():
        if field.description:
            shown = field.default if isinstance(field.default, str) else json.dumps(field.default, default=str)
            default = "required" if field.is_required() else "" if shown in ("", "null", "{}", "[]") else f"`{shown}`"
            yield [f"`{prefix}{name}`", default, field.description]
        if (inner := section_of(field.annotation)) and get_origin(field.annotation) is not dict:
            yield from setting_rows(inner, f"{prefix}{name}{'[]' if get_origin(field.annotation) else ''}.")


def settings() -> str:
    return table(["key", "default", "meaning"], list(setting_rows(Settings)))


def commands() -> str:
    group: Any = typer.main.get_command(app)
    parts = []
    nested = {f"db {name}": command for name, command in group.commands.pop("db").commands.items()}
    for name, command in (group.commands | nested).items():
        options = [option for option in command.params if option.opts[0].startswith("-")]
        usage = " ".join(
            [f"mc3d {name}", *(argument.metavar for argument in command.params if argument not in options)]
        )
        rows = [[f"`{option.opts[0]}`", option.help] for option in options]
        parts.append(f"### `{usage}`\n\n{command.help}\n\n{table(['option', 'meaning'], rows)}")
    return "\n".join(parts)


def metrics() -> str:
    labels = {reading.name: {reading.by} for reading in READINGS if reading.by} | {"mc3d_review_backlog": {"kind"}}
    rows, example = [], Metrics(["default"], ["expert"])
    example.replica.facts = lambda: ReplicaFacts(["default"], experts_up={"expert": True})
    for family in example.registry.collect():
        names = labels.get(family.name) or {name for sample in family.samples for name in sample.labels}
        suffix = "_total" if family.type == "counter" else ""
        shown = ", ".join(sorted(names - {"stream", "le"}))
        rows.append([f"`{family.name}{suffix}`", family.type, shown, family.documentation])
    return table(["metric", "type", "more labels", "meaning"], rows)


def main() -> None:
    for name, reference in {"settings": settings, "cli": commands, "metrics": metrics}.items():
        page = Path(__file__).with_name(f"{name}.md")
        before = page.read_text(encoding="utf-8")
        after = f"{before[: before.index(MARK)]}{MARK}\n{reference()}"
        if "--check" not in sys.argv:
            page.write_text(after, encoding="utf-8")
        elif after != before:
            sys.exit(f"{page} is stale. Run `make docs`.")


if __name__ == "__main__":
    main()
