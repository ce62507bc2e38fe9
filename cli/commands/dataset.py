"""The `build-pairs` and `unblind` commands, which build a benchmark and have it labelled blind."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

from mc3d.cli.commands.score import CheckpointFolder, NoCheckpoint
from mc3d.cli.commands.train import DeviceName
from mc3d.cli.file_options import reads_a_file
from mc3d.cli.offline.checkpoint import DEFAULT_FOLDER, Checkpoint
from mc3d.cli.offline.dataset.blind_sheet import blind_rows, merge_labels
from mc3d.cli.offline.dataset.contexts import cut_at_random, distinct_contexts, ends_with_assistant
from mc3d.cli.offline.dataset.pairs import Benchmark, build_benchmark, columns_not_shown, require_distinct_models
from mc3d.cli.offline.dataset.replies import GenerationSettings
from mc3d.cli.options import Json
from mc3d.cli.out_options import Force, destination
from mc3d.cli.output.console import note, print_json, print_table, say
from mc3d.config.settings import LimitSettings
from mc3d.daemon.records.errors import Problem
from mc3d.files.answers import read_labels
from mc3d.files.contexts import read_contexts
from mc3d.files.destinations import keep_any_file
from mc3d.files.fields import list_names
from mc3d.files.pairs import FilePair, read_pairs
from mc3d.files.source import Source
from mc3d.judges.light_install import require_full_install
from mc3d.judges.specs import ModelSpec


@reads_a_file
def build_pairs(
    file: Source,
    model: Annotated[
        list[str], Option("--model", metavar="MODEL", help="A name on the hub, or a folder. Give two or more.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the pairs, with model names.")],
    blind: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a sheet for reviewers, which names no model.")
    ] = None,
    sample: Annotated[int | None, Option(metavar="N", min=1, help="Use only N contexts, drawn at random.")] = None,
    cut: Annotated[
        bool, Option("--cut", help="End each conversation after one of the user's turns, drawn at random.")
    ] = False,
    keep_thoughts: Annotated[
        bool, Option("--keep-thoughts", help="Show thoughts on the sheet, as the setting keep_thoughts does to judges.")
    ] = False,
    instruction: Annotated[str | None, Option(help="What every model is told before the context.")] = None,
    max_new_tokens: Annotated[int, Option(min=1, help="The longest reply.")] = 256,
    temperature: Annotated[float, Option(min=0, max=10, help="0 takes the likeliest token.")] = 0.7,
    seed: Annotated[
        int, Option(min=0, help="Decides the sample, the cuts, the replies, their sides and the order.")
    ] = 0,
    device: DeviceName = "auto",
    dtype: Annotated[
        Literal["auto", "float32", "bfloat16", "float16"], Option(help="auto is bfloat16 on a GPU that has it.")
    ] = "auto",
    batch_tokens: Annotated[int, Option(min=1, help="The most tokens in one batch.")] = LimitSettings().batch_tokens,
    checkpoint: CheckpointFolder = DEFAULT_FOLDER,
    no_checkpoint: NoCheckpoint = False,
    force: Annotated[bool, Option("--force", help="Replace files that are there already.")] = False,
    as_json: Json = False,
) -> None:
    """Have local models reply to a file's contexts, and write every pair of replies. Run it again to resume."""
    if math.isnan(temperature):
        raise BadParameter("it must be a number.", param_hint="--temperature")
    require_full_install()
    require_distinct_models(model)
    if blind and blind.resolve() == out.resolve():
        raise Problem("--blind and --out name the same file. Give the sheet a name of its own.")
    # The pairs are the only key to a sheet that reviewers may have, so even a file with no labels is kept.
    key = destination(out, None, file.path, force=force, rule=keep_any_file)
    key.check_table()
    if sheet := blind and destination(blind, None, file.path, force=force, rule=keep_any_file):
        sheet.check_table()
    rows = read_contexts(file)
    contexts = distinct_contexts([cut_at_random(row, seed) for row in rows] if cut else rows, sample, seed)
    _note_unused_text([row for alike in contexts.values() for row in alike], cut=cut)
    benchmark = build_benchmark(
        contexts,
        [ModelSpec(source=source, device=device, dtype=dtype) for source in model],
        GenerationSettings(max_new_tokens=max_new_tokens, temperature=temperature, seed=seed, instruction=instruction),
        Checkpoint(None if no_checkpoint else checkpoint),
        batch_tokens,
        keep_thoughts=keep_thoughts,
    )
    key.write_rows(benchmark.rows)
    if sheet:
        sheet.write_rows(blind_rows(benchmark.rows, keep_thoughts=keep_thoughts))
    if as_json:
        counts = {"pairs": len(benchmark.rows), "contexts": benchmark.contexts, "identical": benchmark.identical}
        print_json(counts | {"too_long_rows": benchmark.too_long_rows, "models": benchmark.faults})
    else:
        _print_summary(benchmark, out, blind)


@reads_a_file
def unblind(
    file: Source,
    pairs: Annotated[Path, Option(metavar="FILE", help="The file from `build-pairs --out`, scored or not.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the labelled pairs, with model names.")],
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Merge the labels of a sheet from `build-pairs --blind` into its pairs."""
    rows = read_pairs(pairs)
    labels, _ = read_labels(file, None, None)
    labelled = merge_labels(rows, labels)
    output = destination(out, None, file.path, pairs, force=force)
    output.check_table(labelled)
    output.write_rows(labelled)
    if unlabelled := len(rows) - len(labelled):
        note(
            f"{unlabelled} pairs have no label yet, and are left out. "
            "If they are the hard ones, the experts will look better than they are."
        )
    if as_json:
        print_json({"labelled": len(labelled), "unlabelled": unlabelled})
    else:
        say(f"Wrote {len(labelled)} labelled pairs to {out}. Next: `mc3d evaluate {out}`.")


def _note_unused_text(rows: Sequence[FilePair], *, cut: bool) -> None:
    """Tell the user what in the rows the models will not see, or cannot answer, before the long work starts."""
    if columns := columns_not_shown(rows):
        note(f"These columns are only metadata, and no model or reviewer sees them: {list_names(columns)}.")
    if not cut and (answered := sum(bool((row.pair.model_extra or {}).get("response")) for row in rows)):
        note(
            f"Rows that go on after the user's last turn: {answered}. That `response` is left out, and the models "
            "write their own. If the dialogues end in goodbyes, pass --cut."
        )
    if unanswerable := [row.place.row for row in rows if ends_with_assistant(row)]:
        note(
            f"Contexts that end with the assistant's turn: {len(unanswerable)}. The models have nothing to answer "
            f"there. The first is in row {min(unanswerable)}. Remove that turn, or pass --cut."
        )


def _print_summary(benchmark: Benchmark, out: Path, blind: Path | None) -> None:
    say(f"Wrote {len(benchmark.rows)} pairs for {benchmark.contexts} contexts to {out}.")
    print_table(
        ["model", "empty replies", "cut off by --max-new-tokens", "contexts shortened"],
        [[name, *map(str, faults.values())] for name, faults in benchmark.faults.items()],
    )
    if benchmark.identical:
        say(f"In {benchmark.identical} pairs the two replies are the same. They are labelled tie already.")
    if benchmark.too_long_rows:
        say(
            "Contexts left out because a model cannot read them, or has no room for their system prompt and last "
            f"turn: {len(benchmark.too_long_rows)}. The first is in row {benchmark.too_long_rows[0]}. "
            "To keep them, lower --max-new-tokens or use another model."
        )
    if blind:
        say(f"Next: have {blind} labelled A, B or tie, then `mc3d unblind {blind} --pairs {out} --out labelled.jsonl`.")
    else:
        say("Next: have each `label` filled in with A, B or tie. --blind writes a sheet that names no model.")
