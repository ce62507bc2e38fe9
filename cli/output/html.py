"""The Jinja environment that the HTML reports share."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def templates() -> Environment:
    """Return a new environment for the reports' templates. It escapes values, and raises on an undefined name."""
    return Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True)
