"""Write the tutorial's three files into a folder, from the demo's help-desk conversations."""

from pathlib import Path

import typer

from mc3d.cli.offline.demo.traffic import built_in_rounds
from mc3d.files.exports import write_rows


def main(folder: Path) -> None:
    """Write labelled.csv, new.csv and answers.csv, unless the folder has one of them already."""
    labelled, new, *_ = built_in_rounds()
    files = {
        folder / "labelled.csv": [row.as_json() | {"label": row.label} for row in labelled],
        folder / "new.csv": [row.as_json() for row in new],
        folder / "answers.csv": [{"id": row.id, "label": row.label} for row in new],
    }
    if existing := [path for path in files if path.exists()]:
        raise SystemExit(f"{existing[0]} exists already. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, rows in files.items():
        write_rows(path, rows)
        print(f"Wrote {path}: {len(rows)} rows.")


if __name__ == "__main__":
    typer.run(main)
