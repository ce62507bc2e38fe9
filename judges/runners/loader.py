"""Loading local models, each once, and explaining in one line why a load failed."""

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
"""The suffixes of the files in a model's folder that go into its fingerprint."""
GIB = 2**30

Loaded = TypeVar("Loaded", LocalRunner, LocalClassifier)


class ModelLoader:
    """The `Models` of this process. It loads each model once, and refuses one that would not fit in memory."""

    def __init__(self, batch_tokens: int, cache_bytes: int | None = None) -> None:
        self._batch_tokens, self._cache_bytes = batch_tokens, cache_bytes
        self._loaded: dict[object, Any] = {}
        self._bytes_taken: Counter[torch.device] = Counter()
        transformers.logging.set_verbosity_error()
        transformers.logging.set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))

    def runner(self, spec: ModelSpec) -> LocalRunner:
        return self._load_once(LocalRunner, spec)

    def classifier(self, spec: ModelSpec) -> LocalClassifier:
        return self._load_once(LocalClassifier, spec)

    def _load_once(self, kind: type[Loaded], spec: ModelSpec) -> Loaded:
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
            raise JudgeError(f"The model's files lack weights that a {noun} needs, such as {min(missing)}.")
        cache: dict[str, Any] = {"cache_bytes": self._cache_bytes} if kind is LocalRunner else {}
        loaded = kind(model.to(device), tokenizer, revision, self._batch_tokens, **cache)
        if device.type != "cpu":
            loaded.warm_up()
        return loaded

    def _reserve(self, size: int, device: torch.device) -> None:
        """Count `size` bytes against the device's memory, or raise `JudgeError` if they do not fit.

        This comes before the download, because the kernel would kill an oversized load with no message.
        """
        available = devices.total_memory(device) - self._bytes_taken[device]
        if size > available:
            raise JudgeError(
                f"The model is too large: it needs {size / GIB:.1f} GiB, "
                f"and {device} has {available / GIB:.1f} GiB left. "
                "Use a smaller model, another device, or `dtype: bfloat16`."
            )
        self._bytes_taken[device] += size


def auto_class(config: Any, *, classifier: bool) -> Any:
    """Return the transformers class that loads a model with this configuration."""
    if classifier:
        return AutoClassifier
    return AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM


def count_weights(auto: Any, config: Any) -> int:
    """Return the number of a model's parameters, without allocating them."""
    with torch.device("meta"):
        return int(auto.from_config(config).num_parameters())


def _resolve_revision(spec: ModelSpec) -> str:
    """Return the model's commit on the hub, or a hash of its folder's files.

    A branch or a path does not identify a model, because it may hold other weights later.
    """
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
    """Return one line that says why a model could not be loaded or downloaded.

    transformers wraps the hub's errors, so this follows the chain of causes to the first that it recognises.
    """
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, hub.GatedRepoError):
            return "The model is gated. Accept its licence on huggingface.co, and set HF_TOKEN."
        if isinstance(cause, hub.RevisionNotFoundError):
            return "The hub has no such revision of the model. Check `revision`."
        if isinstance(cause, hub.RepositoryNotFoundError | hub.HFValidationError):
            return "No folder or hub model has that name. Check the spelling, and set HF_TOKEN if it is private."
        if isinstance(cause, hub.LocalEntryNotFoundError):
            return "The model is not cached, and the hub refused it or is out of reach. Check the name and HF_TOKEN."
        if isinstance(cause, MemoryError | torch.OutOfMemoryError):
            return "The model is too large: the device ran out of memory. Use a smaller model or another device."
        if isinstance(cause, OSError) and cause.errno == errno.ENOSPC:
            return "The disk is full. Set HF_HOME to a folder with more room."
        cause = cause.__cause__
    return str(error).strip().partition("\n")[0] or type(error).__name__
