"""The model names the better reply and says how sure it is. The score is that confidence, negative for B."""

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
"""A range or another scale, or a confidence in the other reply too."""
COUNTED = re.compile(r"[ \t]*(?!confiden)[a-z]|:\d")
"""What follows a number that is no confidence, as when the model reads a reply back: "Response A: 2 tickets"."""


class VerbalizedExpert(WrittenExpert):
    ANSWERS = tuple(f"{letter} {percent}%" for letter in "AB" for percent in range(10, 101, 10))

    def wordings(self) -> Sequence[str]:
        return builtin_prompts.VERBALIZED

    @staticmethod
    def parse(answer: str) -> float | None:
        if not (found := VERDICT.match(answer)) or SECOND_THOUGHT.match(answer, found.end()):
            return None
        if not (found["percent"] or found["scale"]) and COUNTED.match(answer, found.end("number")):
            return None
        number = float(found["number"])
        is_share = "." in found["number"] and number <= 1 and not found["percent"]
        confidence = number / int(found["scale"] or (1 if is_share else 100))
        return None if confidence > 1 else confidence if found["letter"] == "A" else -confidence
