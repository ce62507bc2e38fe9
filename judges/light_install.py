"""What the light install cannot do, as it has neither torch nor transformers."""

from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version

from mc3d.judges.expert import JudgeError
from mc3d.judges.specs import ExpertSpec, LocalSpec, ServedSpec

WHAT_TO_INSTALL = (
    "This is the light install of mc3d, which loads no model or tokenizer. "
    "For the full one, run `pip install .` in a clone of mc3d."
)


def is_light() -> bool:
    """Return whether this is the light install.

    The version says so. A torch or transformers that happens to be there may be one that mc3d cannot use.
    """
    try:
        return version("mc3d").endswith("+light")
    except PackageNotFoundError:  # A source tree on the path.
        return False


def require_full_install() -> None:
    """Raise an error that says what to install, if this is the light install."""
    if is_light():
        raise JudgeError(WHAT_TO_INSTALL)


def why_unloadable(specs: Iterable[ExpertSpec]) -> str | None:
    """Return a line that says what to install if this install cannot load these experts, and otherwise None."""
    names = [spec.name for spec in specs if _loads_model_or_tokenizer(spec)]
    if not (names and is_light()):
        return None
    return f"{'Expert' if len(names) == 1 else 'Experts'} {', '.join(names)} cannot run here. {WHAT_TO_INSTALL}"


def require_loadable(specs: Iterable[ExpertSpec]) -> None:
    """Raise an error that says what to install, if this install cannot load these experts."""
    if reason := why_unloadable(specs):
        raise JudgeError(reason)


def _loads_model_or_tokenizer(spec: ExpertSpec) -> bool:
    return isinstance(spec, LocalSpec) or (isinstance(spec, ServedSpec) and spec.server.kind != "chat")
