"""The three kinds of Grafana panel in use. None shows a missing value as 0 or as its last value.

Each takes `absent`, the text to show when there is no value.
"""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, statetimeline, timeseries
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as models
from queries import Word

SOURCE = kinds.DataSourceRef(type_val="prometheus", uid="${datasource}")
SHARE, COUNT, SECONDS, PLAIN = "percentunit", "locale", "s", "none"

Series = Mapping[str, str]
"""Queries by their legends."""
Style = list[models.DynamicConfigValue]
Widget = stat.Panel | statetimeline.Panel | timeseries.Panel
Panel = TypeVar("Panel", stat.Panel, statetimeline.Panel, timeseries.Panel)


def line(colour: str, *, width: int = 1, dashed: bool = False) -> Style:
    """Return the style of one line in a graph."""
    settings = {
        "color": {"mode": "fixed", "fixedColor": colour},
        "custom.lineWidth": width,
        "custom.lineStyle": {"fill": "dash", "dash": [6, 6]} if dashed else {"fill": "solid"},
    }
    return [models.DynamicConfigValue(*setting) for setting in settings.items()]


def figure(
    title: str,
    description: str,
    series: Series,
    unit: str = PLAIN,
    *,
    width: int = 4,
    words: Mapping[int, Word] | None = None,
    absent: str = "Not measured",
) -> stat.Panel:
    """Return a panel that shows each series' current value, or the word for it.

    Its queries are instant, because reducing a range would show the last value of a series that has ended.
    """
    return (
        _with_words(_panel(stat.Panel(), title, description, series, absent, instant=True), words or {})
        .span(width)
        .height(4)
        .unit(unit)
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .color_mode(kinds.BigValueColorMode.VALUE)
        .text_mode(kinds.BigValueTextMode.VALUE if list(series) == [title] else kinds.BigValueTextMode.VALUE_AND_NAME)
    )


def graph(
    title: str,
    description: str,
    series: Series,
    unit: str = PLAIN,
    *,
    width: int = 8,
    styles: tuple[Style, ...] = (),
    absent: str = "Not measured",
) -> timeseries.Panel:
    """Return a line graph that does not bridge gaps or put values in its legend. `styles` match the series in order."""
    panel = (
        _panel(timeseries.Panel(), title, description, series, absent, instant=False)
        .span(width)
        .height(8)
        .unit(unit)
        .axis_soft_min(0)
        .span_nulls(False)
        .color_scheme(dashboard.FieldColor().mode(models.FieldColorModeId.PALETTE_CLASSIC))
        .legend(common.VizLegendOptions().show_legend(True).placement(kinds.LegendPlacement.BOTTOM))
        .tooltip(common.VizTooltipOptions().mode(kinds.TooltipDisplayMode.MULTI))
    )
    for query, style in zip(ascii_uppercase, styles, strict=False):
        panel.override_by_query(query, style)
    return panel


def timeline(
    title: str, description: str, series: Series, words: Mapping[int, Word], *, height: int, absent: str
) -> statetimeline.Panel:
    """Return a full-width panel that shows each series' words over time."""
    return (
        _with_words(_panel(statetimeline.Panel(), title, description, series, absent, instant=False), words)
        .span(24)
        .height(height)
        .span_nulls(False)
        .merge_values(True)
        .legend(common.VizLegendOptions().show_legend(False))
    )


def _panel(panel: Panel, title: str, description: str, series: Series, absent: str, *, instant: bool) -> Panel:
    for name, (legend, expression) in zip(ascii_uppercase, series.items(), strict=False):
        query = prometheus.Dataquery().ref_id(name).datasource(SOURCE).expr(expression).legend_format(legend)
        panel.with_target(query.instant() if instant else query.range())
    return panel.title(title).description(description).datasource(SOURCE).no_value(absent)


def _with_words(panel: Panel, words: Mapping[int, Word]) -> Panel:
    """Map values to coloured words, and leave other values uncoloured.

    With Grafana's default thresholds, even a missing value would be green.
    """
    results = {str(value): models.ValueMappingResult(*word, index=n) for n, (value, word) in enumerate(words.items())}
    neutral = dashboard.FieldColor().mode(models.FieldColorModeId.FIXED).fixed_color("text")
    return panel.mappings([models.ValueMap(results)] if results else []).color_scheme(neutral)
