"""An evaluation as one page that loads nothing else, and holds no pair's text."""

from base64 import b64encode

from mc3d.cli.offline.evaluation import curves, plots, report
from mc3d.cli.offline.evaluation.results import Evaluation
from mc3d.cli.offline.evaluation.study import Study
from mc3d.cli.output.html import templates


def render(found: Evaluation, study: Study, file_name: str) -> str:
    chosen = found.recommendation.result
    pictures = plots.draw(study, chosen.name if chosen else None)
    return (
        templates()
        .get_template("evaluation.html")
        .render(
            file_name=file_name,
            introduction=report.introduction(found, study.terms),
            legend=report.LEGEND,
            reasons=found.recommendation.reasons,
            settings=report.recommended_yaml(found),
            tables=report.main_tables(found, study.terms),
            by_field=list(report.tables_by_field(found, study.terms)),
            curve_splits=min(found.splits, curves.MOST_SPLITS),
            pictures={name: f"data:image/svg+xml;base64,{b64encode(svg).decode()}" for name, svg in pictures.items()},
        )
    )
