"""Reading a settings file, strictly."""

import difflib
import os
import re
from importlib import resources
from os.path import expanduser
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from mc3d.config.experts import ExpertSettings
from mc3d.config.section import SettingsError
from mc3d.config.settings import Settings
from mc3d.config.values import SQLITE_PREFIX, checked_store, sqlite_path

ReadyPanel = Literal["cpu", "paper"]


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML lets the last of two equal keys win, which could silently change α."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 1e-2 as a string.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^\d+[eE][-+]?\d+$"), list("0123456789"))


def load_settings(path: Path) -> Settings:
    """Relative paths in the file start from the file's folder."""
    try:
        data = yaml.load(path.read_bytes(), _Loader)
    except FileNotFoundError:
        raise SettingsError(f"{path} does not exist. `mc3d init` writes a settings file.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(f"{path}{line}: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise SettingsError(f"{path} is not YAML text.") from None
    if not isinstance(data, dict):
        raise SettingsError(f"{path} must hold keys and values, `experts` at least. `mc3d init` writes one.")
    folder = path.absolute().parent
    try:
        settings = Settings.model_validate(data, context=folder)
    except ValidationError as error:
        raise SettingsError("\n".join(f"{path}: {_describe(fault)}" for fault in error.errors())) from None
    return _anchored(settings, folder)


def store_in_the_environment() -> str | None:
    try:
        return checked_store(url) if (url := os.environ.get("MC3D_STORE", "").strip()) else None
    except ValueError as error:
        raise SettingsError(f"MC3D_STORE: {error}.") from None


def ready_panel(name: ReadyPanel) -> str:
    """The text of a commented settings file."""
    folder = resources.files("mc3d.config") / "panels"
    return "\n".join((folder / f"{part}.yaml").read_text(encoding="utf-8") for part in (name, "common"))


def ready_settings(name: ReadyPanel) -> Settings:
    return Settings.model_validate(yaml.safe_load(ready_panel(name)))


def section_of(annotation: Any) -> type[BaseModel] | None:
    """The section that a setting holds, alone, optionally, or in a list or mapping."""
    if get_origin(annotation) is UnionType:
        annotation = get_args(annotation)[0]
    inner = get_args(annotation)[-1] if get_origin(annotation) in (list, dict) else annotation
    return inner if isinstance(inner, type) and issubclass(inner, BaseModel) else None


def _anchored(settings: Settings, folder: Path) -> Settings:
    def anchor(expert: ExpertSettings) -> ExpertSettings:
        sources = expert.model_dump(include={"model", "nli_model"}, exclude_unset=True)
        folders = {
            key: str(folder / expanduser(source))
            for key, source in sources.items()
            if source.startswith((".", "~")) or (folder / source).is_dir()
        }
        return expert.model_copy(update=folders)

    path = sqlite_path(settings.store)
    store = store_in_the_environment() or (f"{SQLITE_PREFIX}{folder / expanduser(path)}" if path else settings.store)
    return settings.model_copy(update={"store": store, "experts": [anchor(expert) for expert in settings.experts]})


def _describe(fault: ErrorDetails) -> str:
    place = [part for part in fault["loc"] if part != "[key]"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    match fault["type"]:
        case "extra_forbidden":
            valid = _keys_beside(place)
            return f"{key}: no such setting. {_nearest(place[-1], valid)} Valid here: {', '.join(valid)}."
        case "literal_error":
            valid = re.findall(r"'([^']+)'", fault["ctx"]["expected"])
            return f"{key}: must be one of {', '.join(valid)}. {_nearest(fault['input'], valid)}"
        case "missing":
            return f"{key}: is required."
        case "model_type" | "dict_type":
            return f"{key}: must hold keys and values, or {{}}."
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{key}: {message}." if key else f"{message}."


def _keys_beside(place: list[str | int]) -> list[str]:
    section: type[BaseModel] = Settings
    parts = iter(place[:-1])
    for part in parts:
        annotation = section.model_fields[str(part)].annotation
        section = section_of(annotation) or section
        if get_origin(annotation) in (list, dict):
            next(parts)
    return list(section.model_fields)


def _nearest(word: object, valid: list[str]) -> str:
    if isinstance(word, bool):  # YAML reads a bare no as false, which is nearer to all than to none.
        word = "yes" if word else "no"
    return f"The nearest is {difflib.get_close_matches(str(word).lower(), valid, n=1, cutoff=0)[0]}."
