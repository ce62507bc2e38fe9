"""Who decides a stream's pairs: the panel's experts, with the head that the stream has taught its learned one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mc3d.config.settings import Settings
from mc3d.crc.lessons import Voters
from mc3d.crc.scored import Integers
from mc3d.daemon.records.heads import HeadRecord, as_voters_see
from mc3d.daemon.records.pairs import ScoresByFingerprint
from mc3d.daemon.store import heads, texts
from mc3d.daemon.store.cipher import Cipher
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.verdicts import ExpertResults
from mc3d.judges.expert import Features
from mc3d.judges.panel import Panel


@dataclass(frozen=True, eq=False)
class Roster:
    """A stream's voters, and the fingerprints under which their scores are stored.

    A head's scores have a fingerprint of their own. So a new head is to the window as a new expert is, although the
    panel, and with it the promise whose risk is measured, stays the same.
    """

    panel: Panel
    voters: Voters
    head: HeadRecord | None = None
    taught_by: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    """The conversations that must neither set the head's threshold nor measure its risk."""

    @classmethod
    def untaught(cls, settings: Settings, panel: Panel) -> Self:
        """Return the roster of a stream that has no head."""
        return cls(panel, Voters(panel.names, settings.learner))

    @classmethod
    def of(cls, transaction: Transaction, settings: Settings, panel: Panel, record: HeadRecord | None) -> Self:
        """Return the roster with a stored head, or the untaught one if there is none or it has been forgotten."""
        if record and record.id:
            stored = heads.get(transaction, record.id)
            if head := stored.for_panel(panel.names, record.expert):
                return cls(
                    panel, Voters(panel.names, record.expert, head), record, heads.conversations_of(transaction, stored)
                )
        return cls.untaught(settings, panel)

    @property
    def fingerprints(self) -> dict[str, str]:
        """The fingerprint of each voter's scores, by name."""
        taught = {self.head.expert: self.head.fingerprint} if self.head else {}
        return {name: self.panel.fingerprints[name] for name in self.voters.names} | taught

    def to_store(self, results: ExpertResults) -> ScoresByFingerprint:
        """Return a pair's results under their experts' fingerprints, and the head's score under its own."""
        own = self.panel.fingerprints | self.panel.shadows
        stored = {own[name]: result for name, result in results.items()}
        if self.head and self.head.expert in results:
            stored[self.head.fingerprint] = as_voters_see(results, self.voters)[self.head.expert]
        return stored

    def keep_features(self, transaction: Transaction, cipher: Cipher, by_pair: Mapping[int, ExpertResults]) -> None:
        """Store the features that the learned expert read in these pairs, for those whose text is stored."""
        if learner := self.voters.learner:
            read = {seq: row.get(learner) for seq, row in by_pair.items()}
            differences = {seq: result.difference for seq, result in read.items() if isinstance(result, Features)}
            texts.add_features(transaction, cipher, differences, self.panel.fingerprints[learner])
