"""The strict loader for a settings file, and its error messages."""

import difflib
import os
import re
from importlib import resources
from os.path import expanduser
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from mc3d.config.experts import ExpertSettings
from mc3d.config.section import SettingsError
from mc3d.config.settings import Settings
from mc3d.config.values import SQLITE_PREFIX, checked_store, sqlite_path

DEFAULT_CONFIG = Path("mc3d.yaml")

ReadyPanel = Literal["cpu", "learning", "gpu24", "paper", "ollama"]


class _StrictLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuse a key that is set twice. PyYAML would let the last one win, which could silently change α."""
        keys = set()
        for key, _ in node.value:
            if str(key.value) in keys:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is set twice", problem_mark=key.start_mark)
            keys.add(str(key.value))
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    """Quotes any text that `_StrictLoader` would read as something else."""


# Read 1e-2 as a number. YAML 1.1 takes it for a string.
yaml.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^\d+[eE][-+]?\d+$"), list("0123456789"), _StrictLoader, _Dumper
)


def as_yaml(settings: dict[str, Any]) -> str:
    """Return the text of a settings file that `load_settings` reads back as these values."""
    return yaml.dump(settings, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)


def required_settings(config: Path | None) -> Settings:
    """Load the settings from --config, or from mc3d.yaml."""
    return load_settings(config or DEFAULT_CONFIG)


def optional_settings(config: Path | None) -> Settings | None:
    """Load the settings, or return None if there is neither --config nor an mc3d.yaml."""
    return required_settings(config) if config or DEFAULT_CONFIG.exists() else None


def settings_of_the_daemon(config: Path | None) -> Settings | None:
    """Load the settings as `optional_settings` does. If they are invalid, the error also suggests --url."""
    try:
        return optional_settings(config)
    except SettingsError as error:
        advice = "A daemon that is running keeps its old settings, and --url reaches it."
        raise SettingsError(f"{error}\n{advice}") from None


def load_settings(path: Path) -> Settings:
    """Read and check a settings file, or raise `SettingsError`. Relative paths in it start from the file's folder."""
    try:
        data = yaml.load(path.read_bytes(), _StrictLoader)
    except FileNotFoundError:
        raise SettingsError(f"{path} does not exist. `mc3d init` writes a settings file.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(f"{path}{line}: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise SettingsError(f"{path} cannot be read as YAML. Check that it is a text file, saved as UTF-8.") from None
    if not isinstance(data, dict):
        raise SettingsError(f"{path} must hold keys and values, including `experts`. `mc3d init` writes such a file.")
    folder = path.absolute().parent
    try:
        settings = Settings.model_validate(data, context=folder)
    except ValidationError as error:
        raise SettingsError("\n".join(f"{path}: {_describe(fault)}" for fault in error.errors())) from None
    return _with_resolved_locations(settings, folder)


def store_in_the_environment() -> str | None:
    """Return the checked store URL in MC3D_STORE, or None if that variable is unset or empty."""
    url = os.environ.get("MC3D_STORE", "").strip()
    if not url:
        return None
    try:
        return checked_store(url)
    except ValueError as error:
        raise SettingsError(f"MC3D_STORE: {error}.") from None


def ready_panel(name: ReadyPanel) -> str:
    """Return the text of a commented settings file for a ready-made panel."""
    folder = resources.files("mc3d.config") / "panels"
    return "\n".join((folder / f"{part}.yaml").read_text(encoding="utf-8") for part in (name, "common"))


def ready_settings(name: ReadyPanel) -> Settings:
    """Return the settings of a ready-made panel."""
    return Settings.model_validate(yaml.safe_load(ready_panel(name)))


def first_choice(annotation: Any) -> Any:
    """Return the first type of a union, such as X in `X | None`. Any other type is unchanged."""
    return get_args(annotation)[0] if get_origin(annotation) in (Union, UnionType) else annotation


def section_of(annotation: Any) -> type[BaseModel] | None:
    """Return the section class in a setting's type, such as X in `X | None` or `list[X]`, or None if there is none."""
    annotation = first_choice(annotation)
    inner = get_args(annotation)[-1] if get_origin(annotation) in (list, dict) else annotation
    return inner if isinstance(inner, type) and issubclass(inner, BaseModel) else None


def _with_resolved_locations(settings: Settings, folder: Path) -> Settings:
    """Resolve model folders and a SQLite path against `folder`, and let MC3D_STORE replace the store."""

    def resolved(expert: ExpertSettings) -> ExpertSettings:
        sources = expert.model_dump(include={"model", "nli_model", "adapter"}, exclude_unset=True, exclude_none=True)
        folders = {
            key: str(folder / expanduser(source))
            for key, source in sources.items()
            if source.startswith((".", "~")) or (folder / source).is_dir()
        }
        return expert.model_copy(update=folders)

    store = settings.store
    if path := sqlite_path(store):
        store = f"{SQLITE_PREFIX}{folder / expanduser(path)}"
    store = store_in_the_environment() or store
    return settings.model_copy(update={"store": store, "experts": [resolved(expert) for expert in settings.experts]})


def _describe(fault: ErrorDetails) -> str:
    """Turn one of pydantic's errors into a sentence that starts with the setting's key."""
    location = [part for part in fault["loc"] if part != "[key]"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    match fault["type"]:
        case "extra_forbidden":
            valid = _valid_keys_at(location)
            return f"{key}: no such setting. {_suggest_nearest(location[-1], valid)} Valid here: {', '.join(valid)}."
        case "literal_error":
            valid = re.findall(r"'([^']+)'", fault["ctx"]["expected"])
            return f"{key}: must be one of {', '.join(valid)}. {_suggest_nearest(fault['input'], valid)}"
        case "missing":
            return f"{key}: is required."
        case "model_type" | "dict_type":
            return f"{key}: must hold keys and values. Write {{}} for none."
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{key}: {message}." if key else f"{message}."


def _valid_keys_at(location: list[str | int]) -> list[str]:
    """Return the keys of the section in which the key at `location` was written."""
    section: type[BaseModel] = Settings
    parts = iter(location[:-1])
    for part in parts:
        annotation = first_choice(section.model_fields[str(part)].annotation)
        section = section_of(annotation) or section
        if get_origin(annotation) in (list, dict):
            next(parts)  # Skip the list index or the stream's name.
    return list(section.model_fields)


def _suggest_nearest(word: object, valid: list[str]) -> str:
    if isinstance(word, bool):  # YAML reads a bare `no` as false, and "false" is nearer to "all" than to "none".
        word = "yes" if word else "no"
    return f"The nearest is {difflib.get_close_matches(str(word).lower(), valid, n=1, cutoff=0)[0]}."
