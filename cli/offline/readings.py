"""What a learned expert has read in a file's pairs.

Its features are as private as the text, so they stay in memory: no checkpoint, file or report may hold them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from mc3d.crc.heads import FeatureRows
from mc3d.daemon.records.heads import feature_rows
from mc3d.files.pairs import FilePair
from mc3d.judges.expert import ExpertResult, Features


@dataclass(frozen=True, repr=False)
class Reading:
    """A learned expert's result for each row."""

    expert: str
    fingerprint: str
    results: Sequence[ExpertResult]

    def features(self) -> FeatureRows:
        """Return a row of features for each pair, which is NaN where the expert abstained."""
        return feature_rows([read.difference if isinstance(read, Features) else None for read in self.results])


def require_text(rows: Sequence[FilePair], learner: str) -> None:
    """Raise for the first row that has neither reply."""
    for row in rows:
        if row.pair.response_a is None and row.pair.response_b is None:
            raise row.place.problem(
                f"it has no text for the learned expert {learner}, whose features are never saved in a file. "
                "Use a file with the context and both replies."
            )
