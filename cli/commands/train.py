"""The `train-causal` command."""

from pathlib import Path
from typing import Annotated

from pydantic import TypeAdapter, ValidationError
from typer import BadParameter, Option

from mc3d.cli.file_options import reads_a_file
from mc3d.cli.offline.causal.trainer import check_output_folder, train_classifiers, usable_replies
from mc3d.cli.options import Json
from mc3d.cli.output.console import note, percent, print_json, print_table, say
from mc3d.config.values import Device
from mc3d.files.contexts import read_contexts
from mc3d.files.source import Source
from mc3d.judges.light_install import require_full_install


def _checked_device(device: str) -> str:
    try:
        return TypeAdapter[str](Device).validate_python(device)
    except ValidationError:
        raise BadParameter("it must be auto, cpu, mps, cuda or cuda:N.") from None


DeviceName = Annotated[str, Option("--device", callback=_checked_device, help="auto, cpu, mps, cuda or cuda:N.")]


@reads_a_file
def train_causal(
    file: Source,
    out: Annotated[Path, Option(metavar="FOLDER", help="A new folder for the two classifiers.")],
    base: Annotated[
        str, Option(metavar="MODEL", help="The encoder to start from: a name on the hub, or a folder.")
    ] = "FacebookAI/roberta-base",
    epochs: Annotated[int, Option(min=1, max=100, help="Passes over the dialogues, for each classifier.")] = 3,
    learning_rate: Annotated[float, Option(min=1e-9, max=1, help="The peak learning rate.")] = 2e-5,
    frozen_layers: Annotated[int, Option(min=0, help="Leave this many lower layers untrained, which is quicker.")] = 0,
    seed: Annotated[int, Option(min=0, max=2**63 - 1, help="Decides the split, the examples and their order.")] = 0,
    device: DeviceName = "auto",
    as_json: Json = False,
) -> None:
    """Train the two classifiers of the `causal` score on a file's dialogues."""
    require_full_install()
    out = out.resolve()
    check_output_folder(out)
    replies = usable_replies(read_contexts(file), seed)

    from mc3d.judges.runners.trainer import Recipe  # torch takes seconds to import.

    recipe = Recipe(base=base, device=device, learning_rate=learning_rate, frozen_layers=frozen_layers, seed=seed)
    training = train_classifiers(replies, out, recipe, epochs)
    if as_json:
        print_json(training)
    else:
        print_table(
            ["classifier", "held-out accuracy", "standard error", "examples", "conversations"],
            [
                [
                    name,
                    percent(test.accuracy),
                    percent(test.standard_error),
                    str(test.examples),
                    str(test.conversations),
                ]
                for name, test in training.held_out.items()
            ],
        )
        say(f"Chance is 50%. To use them, add an expert with `score: causal` and `model: {out}`.")
    for name, held_out in training.held_out.items():
        if not held_out.beats_chance:
            note(f"The classifier `{name}` is not clearly better than chance. Give it more dialogues or --epochs.")
