"""What a learned expert gains from an empty start, and what a change of traffic does to it.

python benchmarks/learning.py INSTRUCTIONS.jsonl DIALOGUE.jsonl [--daemon]

It scores both files with the panel `learning`, and keeps all scores but the learned expert's in the usual checkpoint.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import use_test_support  # noqa: F401

from mc3d.cli.offline.checkpoint import DEFAULT_FOLDER
from mc3d.cli.offline.panel_scores import add_missing_scores
from mc3d.cli.offline.sample import sample_rows
from mc3d.config.loader import ready_settings
from mc3d.crc.terms import Terms
from mc3d.files.pairs import read_pairs

import harness
from panels import POLICY
from pupils import replayed, serve, served

ORDERS = 50
DIALOGUE_PAIRS = 1500
SETTINGS = ready_settings("learning")
LEARNING = replace(POLICY, terms=Terms.of(SETTINGS))


def scored(rows):
    """Return the panel's results on the rows."""
    return add_missing_scores(rows, [expert.name for expert in SETTINGS.experts], SETTINGS, DEFAULT_FOLDER)


def shuffled(pairs, rng):
    """Return the conversations in a random order. They get new names, so that other ones are drawn to teach."""
    groups, conversation = np.unique(pairs.group, return_inverse=True)
    pairs = pairs.take(np.argsort(rng.random(len(groups))[conversation], kind="stable"))
    return replace(pairs, group=pairs.group ^ rng.integers(2**62))


def print_means(replays, parts):
    """Print the mean acceptance and risk in each part of the replays."""
    for name, part in parts.items():
        figures = np.array([served(replay, part) for replay in replays])
        (acceptance, risk), error = figures.mean(axis=0), figures[:, 1].std() / len(replays) ** 0.5
        print(f"  {name}: acceptance {acceptance:.3f}, risk {risk:.3f} ± {error:.3f}", flush=True)


def thirds(count, start=0):
    """Return the thirds of the `count` pairs from `start` on, and all of them."""
    edges = [start + count * third // 3 for third in range(4)]
    parts = {name: slice(*edges[at : at + 2]) for at, name in enumerate(("first third", "second third", "last third"))}
    return parts | {"all": slice(start, None)}


def after_a_change(logs, change, audit_rate):
    """Print what follows a change that nobody marks, the same if no head is ever taught, and a marked change."""
    parts = {"last third before": slice(2 * change // 3, change)} | thirds(len(logs[0]) - change, start=change)
    unteachable = [replace(log, features=np.full((len(log), 1), np.nan)) for log in logs]
    for name, case, marked_at in (("unmarked", logs, None), ("no head", unteachable, None), ("marked", logs, change)):
        print(f"Dialogue, then instructions, {audit_rate:.0%} audits, {name}:")
        replays = [
            replayed(log, seed, LEARNING, audit_rate, change_marked_at=marked_at) for seed, log in enumerate(case)
        ]
        print_means(replays, parts)


def through_a_daemon(results):
    """Send the rows to a daemon in their order. It runs the learned expert, and is supplied the others' scores."""
    learned = next(expert for expert in SETTINGS.experts if expert.name == SETTINGS.learner)
    experts = [
        learned.model_dump(exclude_unset=True),
        *({"name": name, "score": "supplied"} for name in results.in_rows),
    ]
    pairs = [row.as_json() | {"label": row.label} for row in results.rows]
    with (
        tempfile.TemporaryDirectory() as folder,
        harness.daemon(Path(folder), experts=experts, strategy=SETTINGS.strategy) as api,
    ):
        verdicts = np.array([decision["verdict"] for decision in serve(api, pairs, batch=30)])
    labels = np.array([pair["label"] for pair in pairs])
    for name, part in thirds(len(pairs)).items():
        wrong = ((verdicts != "defer") & (verdicts != labels))[part][labels[part] != "tie"]
        print(f"  {name}: acceptance {np.mean(verdicts[part] != 'defer'):.3f}, risk {wrong.mean():.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instructions", type=Path)
    parser.add_argument("dialogue", type=Path)
    parser.add_argument("--daemon", action="store_true", help="Also send the first file through a real daemon.")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    results = scored(read_pairs(options.instructions))
    instructions = results.featured()
    dialogue = scored(sample_rows(read_pairs(options.dialogue), DIALOGUE_PAIRS, seed=0).rows).featured()

    print(f"Instructions from an empty start, in {ORDERS} orders:")
    replays = [replayed(shuffled(instructions, rng), seed, LEARNING) for seed in range(ORDERS)]
    print_means(replays, thirds(len(instructions)))
    for audit_rate in (0.05, 0.3):
        logs = [shuffled(dialogue, rng).followed_by(shuffled(instructions, rng)) for _ in range(ORDERS)]
        after_a_change(logs, len(dialogue), audit_rate)
    if options.daemon:
        print("Instructions through a daemon:")
        through_a_daemon(results)
