"""An experiment's verdict in plain sentences."""

from collections.abc import Sequence

from app.experiments.schemas import HOLDOUT, Experiment
from ml.evaluation.lift import FEWEST_USERS, Comparison, Sums, leader

_GOALS = {"checkin": "check-ins", "first_visit": "first visits", "rate": "ratings"}


def summary(
    experiment: Experiment, sums: Sequence[Sums], comparisons: Sequence[Comparison], ratio_ok: bool, needed: int | None
) -> str:
    if not ratio_ok:
        return (
            "No verdict: the arms do not have the shares of users that they were given, so they cannot be compared. "
            "Look for what loses or deletes one arm's users."
        )
    if min(arm.users for arm in sums) < FEWEST_USERS:
        return f"Undecided: every arm needs {FEWEST_USERS} users whose window has closed, before any is compared."
    control, *others = experiment.arm_names
    goal = _GOALS.get(experiment.goal, f"{experiment.goal}s")
    ahead = leader(comparisons)
    opening = "Undecided." if ahead is None else f"{_display_name(experiment.arm_names[ahead])} is ahead."
    findings = [_finding(name, each, control, goal) for name, each in zip(others, comparisons, strict=True)]
    sentences = [opening, *findings]
    if ahead is None:
        sentences.append(_outlook(experiment, needed))
    return " ".join(sentences)


def _display_name(arm: str) -> str:
    return "Showing nothing" if arm == HOLDOUT else f"“{arm}”"


def _finding(arm: str, compared: Comparison, control: str, goal: str) -> str:
    if not compared.sign:
        room = " (between {:+.1%} and {:+.1%})".format(*compared.interval) if compared.interval else ""
        return f"{_display_name(arm)} cannot be told from {_display_name(control)}{room}."
    amount = "" if compared.lift is None else f"{abs(compared.lift):.1%} "
    direction = "more" if compared.sign > 0 else "fewer"
    room = " (between {:.1%} and {:.1%})".format(*sorted(map(abs, compared.interval))) if compared.interval else ""
    return f"{_display_name(arm)} brings {amount}{direction} {goal} than {_display_name(control)}{room}."


def _outlook(experiment: Experiment, needed: int | None) -> str:
    if needed is None:
        return "If the lifts are as small as they seem, even a thousand times the users would not decide it."
    verb = "would decide it" if experiment.status == "running" else "would have been needed"
    return f"If the lifts are as they seem, about {int(float(f'{needed:.2g}')):,} more users {verb}."
