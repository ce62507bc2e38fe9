"""The cpu panel on human-labelled pairs, through the daemon and the command line.

python benchmarks/real_judges.py DATA_FOLDER
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

MC3D = str(Path(sys.executable).with_name("mc3d"))
Rows = list[dict[str, Any]]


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


def main(data: Path, folder: Path) -> None:
    draw, dialogue = random.Random(0), read(data / "dialogue_scores.jsonl")
    groups = sorted({row["group"] for row in dialogue})
    imported = set(draw.sample(groups, len(groups) // 2))

    subprocess.run([MC3D, "init"], cwd=folder, check=True)
    settings = folder / "mc3d.yaml"
    settings.write_text(settings.read_text().replace("rate: 0.05", "rate: 1.0"))  # So that every label counts.
    with subprocess.Popen([MC3D, "serve"], cwd=folder) as daemon:
        try:
            while subprocess.run([MC3D, "status"], cwd=folder, capture_output=True).returncode:
                if daemon.poll() is not None:
                    sys.exit("The daemon did not start.")
                time.sleep(2)
            sample = [row for row in dialogue if row["group"] in imported]
            print(mc3d(folder, "import", write(folder / "sample.jsonl", sample)))
            judge_and_label(folder, "dialogue", [row for row in dialogue if row["group"] not in imported])
            judge_and_label(folder, "pandalm", draw.sample(read(data / "pandalm.jsonl"), 300))
        finally:
            daemon.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
