"""Rewording advice for Python, where a keyword argument does the job of each command-line option."""

import json
import re
import shlex

KEYWORDS = {
    "--map": "columns",
    "--label-map": "label_map",
    "--layout": "layout",
    "--metadata": "metadata",
    "--decimal-mark": "decimal_mark",
    "--url": "url",
    "--by": "by",
}
ARGUMENT = r"""(?:'[^']*'|"'")+|[\w@%+=:,./-]*\w"""
"""One word as `shlex.quote` writes it, without the punctuation that follows."""
OPTION = re.compile(rf"({'|'.join(KEYWORDS)})\b(?: (?!names\b)({ARGUMENT}))?")


def in_python_terms(message: str) -> str:
    """Return a message with `--map context=prompt` as `columns={"context": "prompt"}`, and so on."""
    return OPTION.sub(_as_keyword, message).replace("--not-random", "random=False")


def _as_keyword(option: re.Match[str]) -> str:
    keyword, argument = KEYWORDS[option[1]], option[2]
    if not argument:
        return f"`{keyword}`"
    [word] = shlex.split(argument)
    value: object = word
    if keyword == "metadata":
        value = [word]
    elif keyword in ("columns", "label_map"):
        if "=" not in word:
            return f"`{keyword}` {argument}"
        value = dict(assignment.partition("=")[::2] for assignment in word.split(","))
    return f"{keyword}={json.dumps(value, ensure_ascii=False)}"
