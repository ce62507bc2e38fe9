"""Loading models, each once, and saying in one line why one cannot be."""

import errno
import hashlib
import logging
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers
from huggingface_hub import errors as hub
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers import AutoModelForSequenceClassification as AutoClassifier
from transformers.utils.hub import cached_file

from mc3d.judges.expert import JudgeError, fingerprint_of
from mc3d.judges.runners import devices
from mc3d.judges.runners.classifier import LocalClassifier
from mc3d.judges.runners.local import LocalRunner
from mc3d.judges.specs import ModelSpec

log = logging.getLogger(__name__)

MODEL_FILES = {".safetensors", ".bin", ".json", ".model", ".txt", ".jinja"}
GIB = 2**30

Loaded = TypeVar("Loaded", LocalRunner, LocalClassifier)


class ModelLoader:
    def __init__(self, batch_tokens: int, cache_bytes: int | None = None) -> None:
        self._batch_tokens, self._cache_bytes = batch_tokens, cache_bytes
        self._loaded: dict[object, Any] = {}
        self._bytes_taken: Counter[torch.device] = Counter()
        transformers.logging.set_verbosity_error()
        transformers.logging.set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))

    def runner(self, spec: ModelSpec) -> LocalRunner:
        return self._shared(LocalRunner, spec)

    def classifier(self, spec: ModelSpec) -> LocalClassifier:
        return self._shared(LocalClassifier, spec)

    def _shared(self, kind: type[Loaded], spec: ModelSpec) -> Loaded:
        device = devices.choose_device(spec.device)
        dtype = devices.choose_dtype(spec.dtype, device)
        try:
            key = (kind, spec.source, _resolve_revision(spec), device, dtype)
            if key not in self._loaded:
                self._loaded[key] = self._load(*key)
        except JudgeError:
            raise
        except Exception as error:
            raise JudgeError(explain(error)) from error
        loaded: Loaded = self._loaded[key]
        return loaded

    def _load(self, kind: type[Loaded], source: str, revision: str, device: torch.device, dtype: torch.dtype) -> Loaded:
        log.info("Loading %s on %s in %s.", source, device, str(dtype).removeprefix("torch."))
        options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
        config = AutoConfig.from_pretrained(source, **options)
        auto = auto_class(config, classifier=kind is LocalClassifier)
        noun = "language model" if kind is LocalRunner else "classifier"
        self._reserve(count_weights(auto, config) * dtype.itemsize, device)
        tokenizer = AutoTokenizer.from_pretrained(source, mistral_format=False, **options)
        model, report = auto.from_pretrained(source, dtype=dtype, output_loading_info=True, **options)
        if missing := report["missing_keys"]:
            # transformers fills these at random: the scores would change at every start.
            raise JudgeError(f"Its files lack weights that a {noun} needs, such as {min(missing)}.")
        cache: dict[str, Any] = {"cache_bytes": self._cache_bytes} if kind is LocalRunner else {}
        loaded = kind(model.to(device), tokenizer, revision, self._batch_tokens, **cache)
        if device.type != "cpu":
            loaded.warm_up()
        return loaded

    def _reserve(self, size: int, device: torch.device) -> None:
        """Refuse before the download: the kernel would end an oversized load without a word."""
        room = devices.total_memory(device) - self._bytes_taken[device]
        if size > room:
            raise JudgeError(
                f"It is too large: it needs {size / GIB:.1f} GiB, and {device} has {room / GIB:.1f} GiB for it. "
                "Use a smaller model, another device, or `dtype: bfloat16`."
            )
        self._bytes_taken[device] += size


def auto_class(config: Any, *, classifier: bool) -> Any:
    if classifier:
        return AutoClassifier
    return AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM


def count_weights(auto: Any, config: Any) -> int:
    with torch.device("meta"):
        return int(auto.from_config(config).num_parameters())


def _resolve_revision(spec: ModelSpec) -> str:
    """The commit on the hub, or a hash of a folder's files: a branch or a path may hold other weights later."""
    folder = Path(spec.source)
    if not folder.is_dir():
        if folder.is_absolute():
            raise JudgeError("There is no such folder.")
        return Path(str(cached_file(spec.source, "config.json", revision=spec.revision))).parent.name
    if not (folder / "config.json").is_file():
        raise JudgeError("The folder has no config.json, so it is not a transformers model.")
    digests = {}
    for path in folder.iterdir():
        if path.suffix in MODEL_FILES and path.is_file():
            with path.open("rb") as file:
                digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return fingerprint_of(digests)


def explain(error: BaseException) -> str:
    """The cause in one line. transformers wraps the hub's errors, so the innermost known one speaks."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, hub.GatedRepoError):
            return "It is gated. Accept its licence on huggingface.co, and set HF_TOKEN."
        if isinstance(cause, hub.RevisionNotFoundError):
            return "The hub has no such revision of it."
        if isinstance(cause, hub.RepositoryNotFoundError | hub.HFValidationError):
            return "It is neither a folder nor a model on the hub. Check the spelling; if private, set HF_TOKEN."
        if isinstance(cause, hub.LocalEntryNotFoundError):
            return "It is not in the cache, and the hub refused it or is out of reach. Check the name and HF_TOKEN."
        if isinstance(cause, MemoryError | torch.OutOfMemoryError):
            return "It is too large: the device ran out of memory. Use a smaller model or another device."
        if isinstance(cause, OSError) and cause.errno == errno.ENOSPC:
            return "The disk is full. Set HF_HOME to a folder with more room."
        cause = cause.__cause__
    return str(error).strip().partition("\n")[0] or type(error).__name__
