"""A comparison as tables in the terminal."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ml.evaluation.comparison import Report, by_group
from ml.evaluation.statistics import difference_text, margin_text, p_text

LEGEND = (
    "Bold is a winner: ahead of every other model at p < 0.05. A column with no bold has no winner. "
    "± is a 95% interval over users, which a figure of all the lists together does not have. "
    "Under a figure are its difference from the highest and the p-value of a paired t-test over users: "
    "- p < 0.05, * p < 0.01. A small p does not make a small difference matter. Skylines, in italics, read the answers."
)


def print_report(report: Report) -> None:
    console = Console(highlight=False, markup=False)
    for group, rows in by_group(report["results"]).items():
        metrics = list(rows[0]["metrics"])
        table = Table(
            "model",
            *metrics,
            box=box.SIMPLE_HEAD,
            title=f"{group}: {rows[0]['targets']:,} targets, {rows[0]['users']:,} users",
            title_justify="left",
        )
        for row in rows:
            cells = [_cell(row, metric) for metric in metrics]
            table.add_row(Text(row["model"], "italic" if row["skyline"] else ""), *cells)
        # A figure cut short would be a wrong one.
        console.width = max(console.width, console.measure(table, options=console.options.update_width(1_000)).maximum)
        console.print(table)
    for model, description in report["models"].items():
        console.print(Text.assemble((model, "bold"), f": {description}"))
    console.print()
    console.print(LEGEND)
    console.print(f"Protocol {report['protocol']}, data fingerprint {report['data']['fingerprint']}.")


def _cell(row: dict[str, Any], metric: str) -> Text:
    cell = Text(
        f"{row['metrics'][metric]:.4f}{row['marks'].get(metric, '')}", "bold" if metric in row["wins_at"] else ""
    )
    if margin := margin_text(row["intervals"].get(metric)):
        cell.append(f"\n{margin}", "dim")
    if metric in row["differences"]:
        cell.append(f"\n{difference_text(row['differences'][metric])}\n{p_text(row['p_values'][metric])}", "dim")
    return cell
