"""Downloading a model into a cache that can be carried elsewhere."""

from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import hf_hub_download, list_repo_files

from mc3d.judges.expert import JudgeError
from mc3d.judges.runners.loader import explain

SETTINGS = ("*.json", "*.model", "*.txt", "*.jinja", "*.spm")
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
"""As transformers prefers them. A repository often has the same weights in several more formats."""


class Pulled(NamedTuple):
    source: str
    commit: str
    size: int


def pull_model(source: str, revision: str | None, home: Path | None) -> Pulled:
    """`home` is what HF_HOME will name. What is there already is not fetched again."""
    return _pull(source, revision, home, with_weights=True)


def pull_tokenizer(source: str, revision: str | None, home: Path | None) -> Pulled:
    """All that is needed of a model that a server runs."""
    return _pull(source, revision, home, with_weights=False)


def _pull(source: str, revision: str | None, home: Path | None, *, with_weights: bool) -> Pulled:
    cache = home / "hub" if home else None
    try:
        # By its branch, so that the cache learns which commit that stands for. The rest is of that very commit.
        commit = Path(hf_hub_download(source, "config.json", revision=revision, cache_dir=cache)).parent.name
        names = [name for name in list_repo_files(source, revision=commit) if "/" not in name]
        weights = [kind for kind in WEIGHTS if with_weights and any(fnmatch(name, kind) for name in names)]
        if with_weights and not weights:
            raise JudgeError("It has no weights that transformers can load.")
        wanted = [name for name in names if any(fnmatch(name, kind) for kind in (*SETTINGS, *weights[:1]))]
        files = [hf_hub_download(source, name, revision=commit, cache_dir=cache) for name in wanted]
    except Exception as error:
        raise JudgeError(f"{source} cannot be fetched. {explain(error)}") from error
    return Pulled(source, commit, sum(Path(file).stat().st_size for file in files))
