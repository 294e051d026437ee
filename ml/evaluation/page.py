"""A comparison as one self-contained HTML page."""

from typing import Any

from jinja2 import Environment, PackageLoader

from ml.evaluation.comparison import Report, by_group
from ml.evaluation.sampled import DISTANCES, GAPS
from ml.evaluation.terminal import LEGEND

PLOTTED = {"next": ("acc@1", "ndcg"), "sampled": ("hr", "ndcg"), "temporal": ("ndcg", "lcsr")}
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
DASHES = ("", "6 3", "2 3", "8 3 2 3", "1 5")


def render_page(report: Report, source: str) -> str:
    models = list(dict.fromkeys(row["model"] for row in report["results"]))
    styles = {
        model: (COLOURS[at % len(COLOURS)], DASHES[at // len(COLOURS) % len(DASHES)]) for at, model in enumerate(models)
    }
    environment = Environment(
        loader=PackageLoader("ml.evaluation", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("page.html").render(
        report=report,
        source=source,
        groups=by_group(report["results"]),
        plotted=lambda metrics: [
            name for name in metrics if {name, name.partition("@")[0]} & set(PLOTTED[report["protocol"]])
        ],
        axis_end=_axis_end,
        curves=_curves(report["curves"]),
        gaps=list(GAPS),
        styles=styles,
        legend=LEGEND,
    )


def _axis_end(rows: list[dict[str, Any]], metric: str) -> float:
    highest = max((row["intervals"][metric] or [row["metrics"][metric]])[-1] for row in rows)
    return next((end for end in (0.02, 0.04, 0.08, 0.12, 0.2, 0.4, 0.6, 0.8) if highest <= end), 1.0)


def _curves(rows: list[dict[str, Any]]) -> dict[str, dict[str, list[tuple[int, dict[str, Any]]]]]:
    """By distance and model: each gap's place on the axis, and its row."""
    curves: dict[str, dict[str, list[tuple[int, dict[str, Any]]]]] = {distance: {} for distance in DISTANCES}
    for row in rows:
        distance, gap = row["group"].split("/")
        curves[distance].setdefault(row["model"], []).append((list(GAPS).index(gap), row))
    return {distance: lines for distance, lines in curves.items() if lines}
