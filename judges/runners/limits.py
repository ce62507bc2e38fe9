"""The limit on the number of tokens that a model reads."""

from typing import Any

from mc3d.judges.expert import JudgeError

DEFAULT_LENGTH_LIMIT = 8192
"""The cap on the length limit of an expert that does not set `max_tokens`."""


def length_limit(model: Any, tokenizer: Any, requested: int | None) -> int:
    """Return `requested`, or else the model's limit up to `DEFAULT_LENGTH_LIMIT`.

    Raises `JudgeError` if the model has fewer positions than requested.
    """
    positions: int | None = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding_index = getattr(table, "padding_idx", None)
    if positions and padding_index is not None:
        positions -= padding_index + 1  # RoBERTa counts positions from after its pad token.
    if requested is None:
        return min(positions or tokenizer.model_max_length, DEFAULT_LENGTH_LIMIT)
    if positions and requested > positions:
        raise JudgeError(f"`max_tokens` is {requested}, but the model has only {positions} positions. Lower it.")
    return requested
