"""A comparison as one self-contained HTML page."""

from typing import Any

from jinja2 import Environment, PackageLoader

from ml.evaluation.comparison import Report, by_group
from ml.evaluation.next_venue import THIN_HISTORY
from ml.evaluation.sampled import DISTANCES, GAPS, NORMAL_USER
from ml.evaluation.statistics import difference_text, margin_text, p_text
from ml.evaluation.temporal import TOURIST_SPAN_S
from ml.evaluation.terminal import LEGEND
from ml.places.clock import DAY

PLOTTED = {"next": ("acc@1", "ndcg"), "sampled": ("hr", "ndcg"), "temporal": ("ndcg", "lcsr")}
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
DASHES = ("", "6 3", "2 3", "8 3 2 3", "1 5")

PROTOCOLS = {
    "next": "Each check-in of the test period is a target: the model ranks every venue, knowing the user's past.",
    "sampled": "Each user's last check-in is a target: the model ranks it among venues that they never visited.",
    "temporal": "Each user gets one list at the start of the test period, judged by where they then went.",
}
GROUPS = {
    "next": {
        "all": "Every target.",
        "revisit": "Targets at a venue that the user had visited.",
        "new": "First visits, ranked among the venues that the user had not visited.",
        "thin-history": f"Targets of users with under {THIN_HISTORY} check-ins so far.",
        "unseen-user": "Targets of users who are absent from the training data.",
        "unseen-venue": "Targets at venues that are absent from the training data.",
    },
    "sampled": {
        "normal": f"Users with {NORMAL_USER} or more check-ins.",
        "cold-start": f"Users with under {NORMAL_USER} check-ins.",
    },
    "temporal": {
        "known": "Each list is judged against all the venues that its user went to.",
        "new": "The venues that a user had already visited are left out of both the list and the visits.",
    },
}
TRAVELLERS = {
    "tourists": f"Only users whose earlier check-ins span at most {TOURIST_SPAN_S / DAY:g} days.",
    "locals": f"Only users whose earlier check-ins span more than {TOURIST_SPAN_S / DAY:g} days.",
}
# By the name before the @, with k for the number after it.
METRICS = {
    "acc": "The share of targets whose venue is in the top {k}.",
    "hr": "Hit rate: the share of targets whose venue is in the top {k}.",
    "ndcg": "A hit in the top {k} counts 1 / log₂(1 + its rank), as a share of what a perfect list would get.",
    "mrr": "Mean reciprocal rank: 1 / the rank of the target's venue.",
    "precision": "The share of the {k} places in a list whose venue the user went to.",
    "recall": "The share of the venues that the user went to that are in their list of {k}.",
    "map": "Mean average precision: the precision at each hit, summed, over the most hits that a list of {k} can have.",
    "lcs": "The longest run of venues, gaps allowed, that the list and the visits have in the same order: "
    "its length squared, over the product of their lengths.",
    "lcsp": "The length of that run, over {k}.",
    "lcsr": "The length of that run, over the number of venues that the user went to.",
    "novelty": "The mean of -log₂ of each listed venue's share of users. Higher is less well known.",
    "coverage": "The share of candidate venues that are in anyone's list.",
    "concentration": "The share of all places in the lists that their {k} commonest venues take. Lower is more varied.",
}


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
        about=PROTOCOLS[report["protocol"]],
        describe_group=lambda group: _describe_group(report["protocol"], group),
        metrics={metric: _describe_metric(metric) for row in report["results"] for metric in row["metrics"]},
        difference_text=difference_text,
        margin_text=margin_text,
        p_text=p_text,
    )


def _describe_group(protocol: str, group: str) -> str:
    if group.endswith("-minutes-early"):
        return f"Every target, asked {group.partition('-')[0]} minutes sooner, but not before the previous check-in."
    whole, _, part = group.rpartition("-")
    return f"{GROUPS[protocol][whole]} {TRAVELLERS[part]}" if part in TRAVELLERS else GROUPS[protocol][group]


def _describe_metric(metric: str) -> str:
    name, _, cutoff = metric.partition("@")
    return METRICS[name].format(k=cutoff)


def _axis_end(rows: list[dict[str, Any]], metric: str) -> float:
    highest = max((row["intervals"][metric] or [row["metrics"][metric]])[-1] for row in rows)
    return next((end for end in (0.02, 0.04, 0.08, 0.12, 0.2, 0.4, 0.6, 0.8) if highest <= end), 1.0)


def _curves(rows: list[dict[str, Any]]) -> dict[str, dict[str, list[tuple[int, dict[str, Any]]]]]:
    """Group the curves by distance and model. Each point is a gap's place on the axis, and its row."""
    curves: dict[str, dict[str, list[tuple[int, dict[str, Any]]]]] = {distance: {} for distance in DISTANCES}
    for row in rows:
        distance, gap = row["group"].split("/")
        curves[distance].setdefault(row["model"], []).append((list(GAPS).index(gap), row))
    return {distance: lines for distance, lines in curves.items() if lines}
