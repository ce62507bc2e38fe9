"""An evaluation as a self-contained HTML page, which includes no pair's text."""

from base64 import b64encode

from mc3d.cli.offline.evaluation.curves import MOST_SPLITS
from mc3d.cli.offline.evaluation.plots import draw_learning, draw_plots
from mc3d.cli.offline.evaluation.report import LEGEND, introduction, main_tables, recommended_yaml, tables_by_field
from mc3d.cli.offline.evaluation.results import Evaluation
from mc3d.cli.offline.evaluation.study import Study
from mc3d.cli.output.html import templates


def render_page(evaluation: Evaluation, study: Study, file_name: str) -> str:
    """Return the page's HTML, with its plots embedded."""
    recommendation = evaluation.recommendation
    pictures = draw_plots(study, with_recommended=recommendation.result is not None and not recommendation.learns)
    if evaluation.learning:
        pictures["learning"] = draw_learning(evaluation.learning, study.terms)
    return (
        templates()
        .get_template("evaluation.html")
        .render(
            file_name=file_name,
            introduction=introduction(evaluation, study.terms),
            legend=LEGEND,
            reasons=evaluation.recommendation.reasons,
            settings=recommended_yaml(evaluation),
            tables=main_tables(evaluation, study.terms),
            by_field=list(tables_by_field(evaluation, study.terms)),
            curve_splits=min(evaluation.splits, MOST_SPLITS),
            pictures={name: f"data:image/svg+xml;base64,{b64encode(svg).decode()}" for name, svg in pictures.items()},
        )
    )
