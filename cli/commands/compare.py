"""The release gate: whether a new model is better than the old one."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from mc3d.cli.file_options import reads_a_file
from mc3d.cli.options import Config, Json, RowStream, Url, connect
from mc3d.cli.out_options import Force, destination
from mc3d.cli.output.console import note, print_result, progress
from mc3d.config.loader import DEFAULT_CONFIG
from mc3d.files.pairs import read_pairs
from mc3d.files.runs import join_runs
from mc3d.files.source import Source

if TYPE_CHECKING:
    from mc3d.client.comparing import Evidence, Gate
    from mc3d.client.lineup import Lineup

EXIT_STATUS = {"better": 0, "no_worse": 0, "worse": 3, "undecided": 4}


@reads_a_file
def compare(
    file: Source,
    second_file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="The candidate's replies, if the first file has the baseline's.")
    ] = None,
    baseline: Annotated[str | None, Option(metavar="MODEL", help="The model in use.")] = None,
    candidate: Annotated[str | None, Option(metavar="MODEL", help="The model that would replace it.")] = None,
    tolerance: Annotated[float, Option(help="How far below 0.5 the candidate's win rate may be, such as 0.05.")] = 0,
    by: Annotated[
        str | None, Option(metavar="FIELD", help="Also fail if the candidate is worse for one value of this field.")
    ] = None,
    markdown: Annotated[bool, Option("--markdown", help="Print the result as Markdown, for a pull request.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the pairs in the order in which to label them.")
    ] = None,
    force: Force = False,
    offline: Annotated[bool, Option("--offline", help="Use only the file's labels, and no daemon.")] = False,
    stop: Annotated[bool, Option("--stop", help="Ask reviewers for no more labels, even if undecided.")] = False,
    stream: RowStream = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Test by people's labels whether a candidate beats a baseline. Exit with 0 to pass, 3 if worse, 4 if undecided."""
    from mc3d.cli.output.comparison import as_markdown, print_comparison
    from mc3d.client.comparing import Gate

    if markdown and as_json:
        raise BadParameter("give it or --json, but not both.", param_hint="--markdown")
    if output := out and destination(out, config, file.path, second_file, force=force):
        output.check_table()
    lineup = _line_up(file, second_file, baseline, candidate, stream)
    gate = Gate(lineup, tolerance, by)
    needs_daemon = lineup.lacks_labels and not offline
    evidence = _ask_daemon(gate, len(lineup.whole), url, config, stop=stop) if needs_daemon else gate.from_rows()
    comparison = gate.answer(evidence)
    if output:
        output.write_rows(lineup.as_rows(evidence.labels))
        command = shlex.join(
            ["mc3d", "compare", str(out), "--baseline", lineup.baseline, "--candidate", lineup.candidate]
        )
        note(f"Wrote {out}. Fill in its `label` column from the top, and run `{command}`.")
    if markdown:
        print(as_markdown(comparison))
    else:
        print_result(comparison, print_comparison, as_json=as_json)
    raise Exit(EXIT_STATUS[comparison.decision])


def _line_up(
    file: Source, second_file: Path | None, baseline: str | None, candidate: str | None, stream: str | None
) -> "Lineup":
    """Read one file of pairs, or two of replies."""
    from mc3d.client.lineup import Lineup

    if not second_file:
        if not (baseline and candidate):
            raise BadParameter("name both models, or give two files of replies.", param_hint="--baseline, --candidate")
        return Lineup(read_pairs(file, stream), baseline, candidate)
    return Lineup(*join_runs(file, replace(file, path=second_file), baseline, candidate, stream))


def _ask_daemon(gate: "Gate", pairs: int, url: str | None, config: Path | None, *, stop: bool) -> "Evidence":
    """Return what the daemon knows. If nothing names a daemon and none is at the default address, do without."""
    from mc3d.client.errors import Unreachable

    with connect(url, config) as client:
        try:
            client.status()
        except Unreachable:
            if url or config or DEFAULT_CONFIG.exists() or stop:
                raise
            note(f"No daemon answers at {client.url}, so only the file's labels count.")
            return gate.from_rows()
        with progress("Judging", pairs) as advance:
            return gate.from_daemon(client, advance, stop=stop)
