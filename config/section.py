"""The base class of every section of the settings, and the error for bad settings."""

from pydantic import BaseModel, ConfigDict, model_validator


class SettingsError(Exception):
    """A mistake in the settings. The message is for the user, and names the file or key at fault."""


class Section(BaseModel):
    """A group of settings. It is immutable, and refuses unknown keys and values of the wrong type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, value: object) -> object:
        """Treat null as an empty section. That is how YAML reads a key with nothing under it, such as a bare stream."""
        return {} if value is None else value
