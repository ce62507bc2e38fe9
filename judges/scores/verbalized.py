"""The `verbalized` score: the confidence that the model states in the better reply, negative for B."""

import re
from collections.abc import Sequence

from mc3d.judges import builtin_prompts
from mc3d.judges.scores.written import WrittenExpert

_LABELS = "the|my|final|answer|verdict|choice|winner|letter|preference|better|is|response|reply|option|candidate"
_LINKS = "is|better|with|my|(?-i:a)|confidence|confident|level|score|percentage|of"
VERDICT = re.compile(
    rf"\W*(?:(?i:{_LABELS})\W+)*(?P<letter>[AB])\W+?(?:(?i:{_LINKS})\W+?)*"
    r"(?P<number>\d{0,3}\.\d+|\d{1,3})(?![.,]?\d)\s*(?:(?P<percent>%|percent)|(?:/|out of)\s*(?P<scale>10|100)\b)?"
)
SECOND_THOUGHT = re.compile(r"\s*(?:[-–/]|to|or|out of)\s*\d|\W*(?:\w+ )?[AB]\W+(?:\w+\W+)?\d")
"""Text after a confidence that makes it ambiguous: a range, another scale, or a confidence in the other reply too."""
COUNTED = re.compile(r"[ \t]*(?!confiden)[a-z]|:\d")
"""Text that shows a number to be no confidence, as when the model reads a reply back: "Response A: 2 tickets"."""


class VerbalizedExpert(WrittenExpert):
    """An expert whose model writes a letter and a confidence, such as `A 80%`."""

    ANSWERS = tuple(f"{letter} {percent}%" for letter in "AB" for percent in range(10, 101, 10))

    def wordings(self) -> Sequence[str]:
        return builtin_prompts.VERBALIZED

    @staticmethod
    def parse(answer: str) -> float | None:
        match = VERDICT.match(answer)
        if not match or SECOND_THOUGHT.match(answer, match.end()):
            return None
        if not (match["percent"] or match["scale"]) and COUNTED.match(answer, match.end("number")):
            return None
        number = float(match["number"])
        if match["scale"]:
            scale = int(match["scale"])
        elif "." in match["number"] and number <= 1 and not match["percent"]:
            scale = 1
        else:
            scale = 100
        confidence = number / scale
        if confidence > 1:
            return None
        return confidence if match["letter"] == "A" else -confidence
