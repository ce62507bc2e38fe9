"""Write the dashboard, and the Helm chart's copies of it and of the alert rules. With --check, fail if one is stale."""

import json
import sys
from itertools import count
from pathlib import Path

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync, VariableRefresh, VariableSort
from queries import RECALIBRATIONS
from rows import ROWS
from widgets import SOURCE

DEPLOY = Path(__file__).resolve().parents[1]


def variable(name: str, description: str, *parents: str) -> dashboard.QueryVariable:
    """Return a drop-down of a label's values, narrowed by the variables in `parents`.

    It takes one value at a time, because the risks of two streams or installations cannot be added up.
    """
    matchers = ", ".join(f'{label}="${label}"' for label in parents)
    query = f"label_values(mc3d_labels_total{{{matchers}}}, {name})"
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .description(description)
        .datasource(SOURCE)
        .query(query)
        .definition(query)
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(VariableSort.ALPHABETICAL_ASC)
    )


def build() -> str:
    """Return the dashboard as JSON."""
    board = (
        dashboard.Dashboard("mc3d")
        .uid("mc3d")
        .description("Whether mc3d keeps one stream's risk under α, with its deferrals, drift, labels and health.")
        .tags(["mc3d"])
        .time("now-24h", "now")
        .refresh("1m")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(variable("job", "The Prometheus job. With the namespace, it picks one installation."))
        .with_variable(variable("namespace", "Empty outside Kubernetes.", "job"))
        .with_variable(variable("stream", "Each stream has its own calibration and promise.", "job", "namespace"))
        .annotation(
            dashboard.AnnotationQuery()
            .name("Recalibrations")
            .datasource(SOURCE)
            .enable(True)
            .icon_color("purple")
            .expr(RECALIBRATIONS)
            .step("15s")
            .use_value_for_time(True)
            .title_format("Recalibrated")
            .text_format("Panel {{panel}}. Run mc3d history to see why.")
        )
    )
    ids = count(1)
    for question, panels in ROWS.items():
        board.with_row(dashboard.Row(question).id(next(ids)))
        for panel in panels():
            board.with_panel(panel.id(next(ids)))
    return json.dumps(board.build(), cls=JSONEncoder, indent=1, sort_keys=True, ensure_ascii=False) + "\n"


def main() -> None:
    """Write the generated files or, with --check, exit with an error at the first that is stale."""
    board, rules = build(), (DEPLOY / "prometheus/rules.yaml").read_text(encoding="utf-8")
    files = {
        DEPLOY / "grafana/dashboard.json": board,
        DEPLOY / "helm/mc3d/files/dashboard.json": board,
        DEPLOY / "helm/mc3d/files/rules.yaml": rules,
    }
    for path, text in files.items():
        if "--check" not in sys.argv:
            path.write_text(text, encoding="utf-8")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path} is stale. Run `python deploy/grafana/generate.py`.")


if __name__ == "__main__":
    main()
