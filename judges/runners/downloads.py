"""Downloading a model into a cache that can be copied to another machine."""

from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import hf_hub_download, list_repo_files

from mc3d.judges.expert import JudgeError
from mc3d.judges.runners.loader import explain

CONFIG_FILES = ("*.json", "*.model", "*.txt", "*.jinja", "*.spm")
"""The patterns of a model's configuration and tokenizer files."""
WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")
"""The patterns of weight files, in the order that transformers prefers them.

Only the first that matches is fetched, because a repository often has the same weights in several formats.
"""


class Pulled(NamedTuple):
    """A downloaded model: its name, its commit on the hub, and its size in bytes."""

    source: str
    commit: str
    size: int


def pull_model(source: str, revision: str | None, home: Path | None) -> Pulled:
    """Download a model's configuration, tokenizer and weights, skipping files that are cached.

    `home` is the folder that HF_HOME will name, or None for this machine's cache.
    """
    return _pull(source, revision, home, with_weights=True)


def pull_tokenizer(source: str, revision: str | None, home: Path | None) -> Pulled:
    """Download a model without its weights, which is all that is needed when a server runs it."""
    return _pull(source, revision, home, with_weights=False)


def _pull(source: str, revision: str | None, home: Path | None, *, with_weights: bool) -> Pulled:
    cache = home / "hub" if home else None
    try:
        # Fetch one file by `revision`, so that the cache records which commit that names, and the rest by the commit.
        commit = Path(hf_hub_download(source, "config.json", revision=revision, cache_dir=cache)).parent.name
        names = [name for name in list_repo_files(source, revision=commit) if "/" not in name]
        patterns = [*CONFIG_FILES]
        if with_weights:
            patterns.append(_weights_pattern(names))
        wanted = [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]
        files = [hf_hub_download(source, name, revision=commit, cache_dir=cache) for name in wanted]
    except Exception as error:
        raise JudgeError(f"{source} cannot be fetched. {explain(error)}") from error
    return Pulled(source, commit, sum(Path(file).stat().st_size for file in files))


def _weights_pattern(names: list[str]) -> str:
    for pattern in WEIGHT_FILES:
        if any(fnmatch(name, pattern) for name in names):
            return pattern
    raise JudgeError("The repository has no weights that transformers can load.")
