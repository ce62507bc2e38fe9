"""A panel's results on a file's rows: those that the file has, and those that are computed because it lacks them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mc3d.cli.offline.calibrate import fingerprints_in
from mc3d.cli.offline.readings import Reading, require_text
from mc3d.cli.offline.score import score_file
from mc3d.cli.offline.score_table import columns_of, results_in, stale_in
from mc3d.cli.output.console import note
from mc3d.config.settings import Settings
from mc3d.crc.heads import Featured
from mc3d.crc.lessons import Voters
from mc3d.crc.scored import Labelled
from mc3d.daemon.verdicts import ExpertResults
from mc3d.files.pairs import FilePair


@dataclass(frozen=True)
class PanelScores:
    """Rows that hold the results of all the experts but a learned one, whose results are in `reading`."""

    rows: Sequence[FilePair]
    experts: tuple[str, ...]
    reading: Reading | None = None

    @property
    def untaught(self) -> Voters:
        """The panel before it has a head."""
        return Voters(self.experts, self.reading.expert if self.reading else None)

    @property
    def in_rows(self) -> list[str]:
        """The experts whose results are in the rows."""
        return [name for name in self.experts if name != self.untaught.learner]

    def fingerprints(self) -> dict[str, str]:
        """Return each expert's fingerprint, where it is known. Raises if an expert has two."""
        learned = {self.reading.expert: self.reading.fingerprint} if self.reading else {}
        return fingerprints_in(self.rows, self.in_rows) | learned

    def results(self) -> list[ExpertResults]:
        """Return every expert's result for each row."""
        results = results_in(self.rows, self.in_rows)
        if not self.reading:
            return results
        return [{**row, self.reading.expert: read} for row, read in zip(results, self.reading.results, strict=True)]

    def columns(self, experts: Sequence[str]) -> Labelled:
        """Return these experts' scores and the labels as arrays. A learned expert's score is its untaught one."""
        return columns_of(self.rows, self.results(), experts)

    def featured(self) -> Featured:
        """Return the columns of the whole panel, with the features of its learned expert."""
        assert self.reading
        return Featured(**vars(self.columns(self.experts)), features=self.reading.features())


def learner_among(experts: Sequence[str], settings: Settings | None) -> str | None:
    """Return the settings' learned expert, if it is one of these."""
    return settings.learner if settings and settings.learner in experts else None


def add_missing_scores(
    rows: Sequence[FilePair], experts: Sequence[str], settings: Settings | None, checkpoint: Path | None
) -> PanelScores:
    """Return the experts' results, running only a learned one and those that some row lacks for its text."""
    if not settings:
        return PanelScores(rows, tuple(experts))
    in_every_row = set.intersection(*({name.casefold() for name in row.pair.supplied_results()} for row in rows))
    up_to_date = in_every_row - stale_in(rows)
    if learner := learner_among(experts, settings):
        require_text(rows, learner)
        up_to_date.discard(learner.casefold())
    to_run = [
        expert.model_copy(update={"shadow": False})
        for expert in settings.experts
        if expert.name in experts and expert.score != "supplied" and expert.name.casefold() not in up_to_date
    ]
    if not to_run:
        return PanelScores(rows, tuple(experts))
    # Refuse the others' stale or missing results now. Scoring is slow, and would remove the stale ones.
    running = {expert.name for expert in to_run}
    results_in(rows, [name for name in experts if name not in running])
    scored = score_file(rows, settings.model_copy(update={"experts": to_run}), checkpoint)
    for line in scored.notes():
        note(line)
    return PanelScores(scored.pairs, tuple(experts), scored.reading)
