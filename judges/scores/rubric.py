"""The model picks from a scale: 1 if A is much better, 7 if B is. The score is 4 less that."""

import re
from collections.abc import Sequence

from mc3d.judges import builtin_prompts
from mc3d.judges.scores.written import WrittenExpert

GRADES = {meaning.casefold(): grade for grade, meaning in enumerate(builtin_prompts.SCALE, 1)}
_LEAD = r"\W*(?:(?:the|my|final|answer|verdict|rating|score|grade|number|is)\W+)*"
_MEANING = rf"(?:response |reply )?(?P<meaning>{'|'.join(GRADES)})"
BY_MEANING = re.compile(rf"{_LEAD}{_MEANING}\W*")
BY_NUMBER = re.compile(
    rf"{_LEAD}(?<![-\u2212.])(?P<grade>[1-7])(?:\s*(?:/|out of)\s*7\b)?(?:\W+{_MEANING}|(?![ \t]*[\w%]|[.,:]\d))"
)
SECOND_THOUGHT = re.compile(r"\s*[-–/,]\s*\d|.*\n\W*[1-7]\s*[:.)]", re.DOTALL)
"""A range or another scale, or the scale read back line by line."""


class RubricExpert(WrittenExpert):
    ANSWERS = tuple("1234567")

    def wordings(self) -> Sequence[str]:
        return builtin_prompts.RUBRIC

    @staticmethod
    def parse(answer: str) -> float | None:
        answer = answer.casefold()
        if found := BY_MEANING.fullmatch(answer):
            return 4.0 - GRADES[found["meaning"]]
        if not (found := BY_NUMBER.match(answer)) or SECOND_THOUGHT.match(answer, found.end()):
            return None
        grade = int(found["grade"])
        return 4.0 - grade if GRADES.get(found["meaning"], grade) == grade else None
