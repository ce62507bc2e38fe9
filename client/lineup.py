"""The pairs of a comparison, in the random order in which their labels count."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mc3d.crc import Label
from mc3d.crc.gate import Duels
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.transcripts import shown_reply
from mc3d.files.draws import seeded_draw
from mc3d.files.fields import list_names, printable
from mc3d.files.pairs import FilePair
from mc3d.judges.expert import Score

SIDES = {"A": 1, "B": -1, "tie": 0, None: np.nan}


class Lineup:
    """The pairs between two models, conversation by conversation.

    The order depends only on the models' names and on each conversation's group or context. So it is the same at every
    run, whatever the order of the file, and no label can affect it.
    """

    def __init__(self, rows: Sequence[FilePair], baseline: str, candidate: str) -> None:
        self.baseline, self.candidate = (_as_in(rows, name) for name in (baseline, candidate))
        if self.baseline == self.candidate:
            raise Problem("The baseline and the candidate have the same name. Name two different models.")
        models = sorted((self.baseline, self.candidate))
        between = [row for row in rows if {row.pair.model_a, row.pair.model_b} == set(models)]
        if not between:
            raise Problem(f"No pair has {printable(baseline)} on one side and {printable(candidate)} on the other.")
        draws = {row.id: seeded_draw(0, *models, row.conversation) for row in between}
        self.rows = sorted(between, key=lambda row: (draws[row.id], row.id))
        self.other_pairs = len(rows) - len(between)
        self._conversations = np.array([draws[row.id] for row in self.rows])

    @cached_property
    def own_labels(self) -> dict[str, Label]:
        """The labels that need no daemon: the rows' own, and a tie for each pair whose replies are the same."""
        ties: dict[str, Label] = dict.fromkeys(self.identical, "tie")
        return ties | {row.id: label for row in self.rows if (label := row.label)}

    @cached_property
    def identical(self) -> set[str]:
        """The ids of the unlabelled pairs whose replies are the same."""
        replies = {row.id: (row.pair.response_a, row.pair.response_b) for row in self.rows if not row.label}
        return {
            pair_id
            for pair_id, (a, b) in replies.items()
            if a and b and shown_reply(a, keep_thoughts=True) == shown_reply(b, keep_thoughts=True)
        }

    @cached_property
    def whole(self) -> list[FilePair]:
        """The pairs that have both replies, or only scores."""
        return [row for row in self.rows if (row.pair.response_a is None) == (row.pair.response_b is None)]

    def unlabelled(self, labels: Mapping[str, Label]) -> list[FilePair]:
        """Return the pairs that people could still label, in order."""
        return [row for row in self.whole if row.id not in labels]

    @property
    def lacks_labels(self) -> bool:
        """Whether there are pairs that only a daemon could have labels for."""
        return bool(self.unlabelled(self.own_labels))

    def own_scores(self) -> dict[str, list[float]]:
        """Return each row's supplied scores, or none unless all have some. The scored rows may have been picked."""
        results = {row.id: row.pair.supplied_results().values() for row in self.whole}
        if not all(results.values()):
            return {}
        return {key: [each.value for each in given if isinstance(each, Score)] for key, given in results.items()}

    def duels(self, labels: Mapping[str, Label], scores: Mapping[str, Sequence[float]]) -> Duels:
        """Return the pairs from the candidate's side. The panel's guess is the share of experts that prefer it."""
        side = np.array([1 if row.pair.model_a == self.candidate else -1 for row in self.rows])
        people = np.array([SIDES[labels.get(row.id)] for row in self.rows])
        panel = np.array([np.sign(scores.get(row.id) or [0]).mean() for row in self.rows])
        return Duels(self._conversations, wins=(1 + side * people) / 2, panel=(1 + side * panel) / 2)

    def as_rows(self, labels: Mapping[str, Label]) -> list[dict[str, Any]]:
        """Return the pairs as the rows of a file, with their labels."""
        return [{"id": row.id} | row.as_json() | {"label": labels.get(row.id)} for row in self.rows]


def _as_in(rows: Sequence[FilePair], name: str) -> str:
    """Return a model's name as the rows spell it."""
    models = Counter(model for row in rows for model in (row.pair.model_a, row.pair.model_b) if model)
    if not models:
        raise Problem("No pair names its models. Add model_a and model_b, or give two files of replies.")
    alike = [model for model in models if model.strip().casefold() == name.strip().casefold()]
    if not alike:
        raise Problem(f"No pair has the model {printable(name)}. They have {list_names(dict(models.most_common()))}.")
    if len(alike) > 1:
        raise Problem(f"The pairs spell one model in several ways: {list_names(alike)}. Give each model one name.")
    return alike[0]
