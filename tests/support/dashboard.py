"""The shipped dashboard, and as much of Grafana as it takes to read it."""

import json
import re

from fleet import DEPLOY

BOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
PANELS = {panel["title"]: panel for panel in BOARD["panels"] if panel["type"] != "row"}
(RECALIBRATIONS,) = BOARD["annotations"]["list"]


def filled(query, **variables):
    """Return a query with the dashboard's variables filled in."""
    values = {"job": "mc3d", "namespace": "", "stream": "default", "__rate_interval": "1h"} | variables
    return re.sub(r"\$([a-z_]+)", lambda match: values[match[1]], query)


def words(title):
    """Return the text that a Grafana panel shows in place of each number that it maps."""
    mappings = PANELS[title]["fieldConfig"]["defaults"].get("mappings", [])
    return {int(value): option["text"] for mapping in mappings for value, option in mapping["options"].items()}


def shown(prometheus, title, **variables):
    """Return the values that a Grafana panel shows now, by their legends."""
    by_legend = {}
    for target in PANELS[title]["targets"]:
        for labels, value in prometheus.now(filled(target["expr"], **variables)):
            legend = target["legendFormat"].replace("{{", "{").replace("}}", "}").format_map(labels)
            assert legend not in by_legend
            by_legend[legend] = words(title).get(value, value)
    return by_legend
