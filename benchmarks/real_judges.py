"""The cpu panel on human-labelled pairs, through the daemon and the command line.

python benchmarks/real_judges.py DATA_FOLDER
"""

import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from mc3d.config.loading import load_settings
from mc3d.config.settings import Settings
from mc3d.crc import calibrate

MC3D = str(Path(sys.executable).with_name("mc3d"))
Rows = list[dict[str, Any]]
DRAWS = 2000


def mc3d(folder: Path, *arguments: str) -> Any:
    return json.loads(subprocess.check_output([MC3D, *arguments, "--json"], cwd=folder))


def read(path: Path) -> Rows:
    """Text and labels only: the panel must do its own scoring."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    return [{name: value for name, value in row.items() if name not in ("scores", "probabilities")} for row in rows]


def write(path: Path, rows: Rows) -> str:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path.name


def judge_and_label(folder: Path, name: str, rows: Rows) -> None:
    file, began = write(folder / f"{name}.jsonl", rows), time.monotonic()
    decisions = mc3d(folder, "judge", file)["decisions"]
    seconds = time.monotonic() - began
    mc3d(folder, "label", file)
    found = [(new["verdict"], row["label"]) for new, row in zip(decisions, rows, strict=True) if row["label"] != "tie"]
    accepted = sum(verdict != "defer" for verdict, _ in found)
    wrong = sum(verdict not in ("defer", label) for verdict, label in found)
    too_long = sum(decision["reason"] == "too_long" for decision in decisions)
    print(f"\n{name}: {len(rows)} pairs at {seconds / len(rows):.1f} s each, {too_long} deferred as too long")
    print(f"of {len(found)} that are no tie: acceptance {accepted / len(found):.3f}, risk {wrong / len(found):.3f}")
    time.sleep(35)  # Past the monitor's next check.
    for command in ("status", "history"):
        subprocess.run([MC3D, command], cwd=folder, check=True)


def report_spread(settings: Settings, imported: Rows, audited: Rows, later: Rows) -> None:
    """Which imported pairs stay in the window is drawn anew in each run, and moves the result on later traffic."""
    scores: dict[str, dict[str, float | None]] = defaultdict(dict)
    with closing(sqlite3.connect(settings.store_path)) as store:
        for expert, pair, value in store.execute("SELECT expert, id, value FROM scores JOIN pairs ON pair = seq"):
            scores[expert][pair] = value

    def columns(rows: Rows) -> dict[str, list[float | None]]:
        return {expert: [by_pair[row["id"]] for row in rows] for expert, by_pair in scores.items()}

    later = [row for row in later if row["label"] != "tie"]
    later_scores, labels = columns(later), np.array([row["label"] for row in later])
    draw, results = random.Random(0), []
    for _ in range(DRAWS):
        window = draw.sample(imported, settings.calibration.window - len(audited)) + audited
        rule = calibrate(columns(window), [row["label"] for row in window])
        verdicts = np.array(rule.decide(later_scores))
        accepted = verdicts != "defer"
        results.append((accepted.mean(), (accepted & (verdicts != labels)).mean()))
    print(f"\nThe later traffic, over {DRAWS} draws of the window:")
    for name, values in zip(("acceptance", "risk"), np.transpose(results), strict=True):
        low, high = np.quantile(values, [0.05, 0.95])
        print(f"{name}: mean {values.mean():.3f}, nine in ten between {low:.3f} and {high:.3f}")
    print(f"risk above alpha: {np.mean([risk > rule.alpha for _, risk in results]):.0%}")


def main(data: Path, folder: Path) -> None:
    draw, dialogue = random.Random(0), read(data / "dialogue_scores.jsonl")
    groups = sorted({row["group"] for row in dialogue})
    imported = set(draw.sample(groups, len(groups) // 2))
    sample = [row for row in dialogue if row["group"] in imported]
    audited = [row for row in dialogue if row["group"] not in imported]
    instructions = draw.sample(read(data / "pandalm.jsonl"), 300)

    subprocess.run([MC3D, "init"], cwd=folder, check=True)
    settings = folder / "mc3d.yaml"
    settings.write_text(settings.read_text().replace("rate: 0.05", "rate: 1.0"))  # So that every label counts.
    with subprocess.Popen([MC3D, "serve"], cwd=folder) as daemon:
        try:
            while subprocess.run([MC3D, "status"], cwd=folder, capture_output=True).returncode:
                if daemon.poll() is not None:
                    sys.exit("The daemon did not start.")
                time.sleep(2)
            print(mc3d(folder, "import", write(folder / "sample.jsonl", sample)))
            judge_and_label(folder, "dialogue", audited)
            judge_and_label(folder, "pandalm", instructions)
        finally:
            daemon.terminate()
    report_spread(load_settings(settings), sample, audited, instructions)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
