"""Random pairs of fixed lengths, made of words that are one token each."""

import random
import re
from itertools import combinations

from mc3d.judges.expert import Pair

CONTEXT_TOKENS, REPLY_TOKENS = 300, 60


class Writer:
    """A seeded source of random conversations in a tokenizer's vocabulary."""

    def __init__(self, tokenizer) -> None:
        texts = (tokenizer.decode([token]) for token in range(len(tokenizer)))
        self._words = [text for text in texts if re.fullmatch(" [a-z]{3,}", text)]
        self._random = random.Random(0)

    def conversations(self, count: int, replies: int) -> list[Pair]:
        """Return every pair of replies in `count` new conversations. No text is ever written twice."""
        pairs = []
        for _ in range(count):
            context = self._text(CONTEXT_TOKENS)
            texts = [self._text(REPLY_TOKENS) for _ in range(replies)]
            pairs += [Pair(context, a, b) for a, b in combinations(texts, 2)]
        return pairs

    def _text(self, tokens: int) -> str:
        return "".join(self._random.choices(self._words, k=tokens)).strip()
