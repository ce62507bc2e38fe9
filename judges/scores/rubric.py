"""The `rubric` score: 4 minus the model's grade, on a scale from 1 (A is much better) to 7 (B is much better)."""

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
"""Text after a grade that makes it ambiguous: a range, another scale, or the scale read back line by line."""


class RubricExpert(WrittenExpert):
    """An expert whose model writes a grade, as a number or in the words of the scale."""

    ANSWERS = tuple("1234567")

    def wordings(self) -> Sequence[str]:
        return builtin_prompts.RUBRIC

    @staticmethod
    def parse(answer: str) -> float | None:
        answer = answer.casefold()
        if match := BY_MEANING.fullmatch(answer):
            return 4.0 - GRADES[match["meaning"]]
        match = BY_NUMBER.match(answer)
        if not match or SECOND_THOUGHT.match(answer, match.end()):
            return None
        grade = int(match["grade"])
        meaning_agrees = GRADES.get(match["meaning"], grade) == grade
        return 4.0 - grade if meaning_agrees else None
