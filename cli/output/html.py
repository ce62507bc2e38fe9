"""What the HTML reports share."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def templates() -> Environment:
    return Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True)
