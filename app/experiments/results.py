"""What an experiment has shown so far."""

import operator
from collections.abc import Sequence

from pydantic import BaseModel, Field

from app.api.fields import Moment
from app.experiments.schemas import UNDECIDED, Experiment, StoredExperiment
from app.experiments.summary import summary
from app.experiments.sums import Totals, as_sums
from ml.evaluation import lift
from ml.evaluation.lift import Comparison, Sums


class Lift(BaseModel):
    lift: float | None = Field(description="0.1 is 10% more than the control. Null for the control, or if it has 0.")
    interval: tuple[float, float] | None = Field(
        description="Of the lift, at 95% however often it is read. Null until there are users enough to bound it."
    )


class ArmSoFar(Lift):
    name: str = Field(description="A variant's, or `holdout`.")
    users: int = Field(description="Those whose window has closed.")


class Arm(ArmSoFar):
    share: float = Field(description="The share of users that it should get.")
    entered: int = Field(description="Its users, with those whose window is still open.")
    mean: float | None = Field(description="Goal events a user, in their window.")
    adjusted_mean: float | None = Field(
        description="The control's mean times one plus the lift: what it would be if the arms had been equally active."
    )


class Point(BaseModel):
    time: Moment = Field(description="The figures are of the windows that had closed by then.")
    arms: list[ArmSoFar] = Field(description="The control first.")


class ListedVisits(Lift):
    shown: float | None = Field(description="Visits a user of the control, to the venues in their first list.")
    not_shown: float | None = Field(description="The same in the holdout, for the list that they would have had.")
    lift: float | None = Field(description="0.1 is 10% more for being shown, adjusted as the arms' lifts are.")


class Result(Experiment):
    verdict: str = Field(description="`undecided`, or the name of the arm that is ahead.")
    summary: str = Field(description="The verdict in plain words.")
    sample_ratio_ok: bool = Field(description="False if the arms' sizes betray lost users. There is then no verdict.")
    users_needed: int | None = Field(
        description="About how many more users a verdict needs, if the lifts hold. Null if none is in sight."
    )
    arms: list[Arm] = Field(description="The control first, and any holdout last.")
    listed_visits: ListedVisits | None = Field(description="Only with a holdout.")
    history: list[Point] = Field(description="The result as it grew, oldest first.")
    warnings: list[str] = Field(
        [],
        exclude_if=operator.not_,
        description="Only there if its surface was changed while it ran, or if starting or promoting gave any.",
    )


def result_of(experiment: StoredExperiment, totals: Totals, warnings: Sequence[str] = ()) -> Result:
    sums = totals.latest()
    comparisons = lift.against_control(sums)
    ratio_ok = lift.fits_shares(totals.entered, experiment.shares)
    leader = lift.leader(comparisons) if ratio_ok else None
    needed = lift.users_needed(sums) if ratio_ok else None
    means = [arm.outcome / arm.users if arm.users else None for arm in sums]
    arms = [
        Arm(
            **dict(arm),
            share=experiment.shares[at],
            entered=totals.entered[at],
            mean=means[at],
            adjusted_mean=means[at] if arm.lift is None else (means[0] or 0) * (1 + arm.lift),
        )
        for at, arm in enumerate(_so_far(experiment, sums))
    ]
    return Result(
        **experiment.model_dump(),
        verdict=UNDECIDED if leader is None else experiment.arm_names[leader],
        summary=summary(experiment, sums, comparisons, ratio_ok, needed),
        sample_ratio_ok=ratio_ok,
        users_needed=needed,
        arms=arms,
        listed_visits=_listed_visits(as_sums(totals.listed)) if experiment.holdout else None,
        history=[
            Point(time=time, arms=_so_far(experiment, as_sums(then)))
            for time, then in zip(totals.times, totals.goal, strict=True)
        ],
        warnings=[*warnings, *_edit_warnings(experiment)],
    )


def _edit_warnings(experiment: StoredExperiment) -> list[str]:
    if experiment.surface_edited is None:
        return []
    return [
        f"The surface {experiment.surface!r} was changed while this experiment ran, last on "
        f"{experiment.surface_edited:%Y-%m-%d at %H:%M} UTC, so the result mixes lists from before and after."
    ]


def _so_far(experiment: StoredExperiment, sums: Sequence[Sums]) -> list[ArmSoFar]:
    comparisons = [Comparison(), *lift.against_control(sums)]
    return [
        ArmSoFar(name=name, users=round(arm.users), lift=compared.lift, interval=compared.interval)
        for name, arm, compared in zip(experiment.arm_names, sums, comparisons, strict=True)
    ]


def _listed_visits(sums: Sequence[Sums]) -> ListedVisits:
    """Compare visits to the first list's venues in the control and in the holdout.

    This is the ghost ads design (Johnson and others, 2017): both arms' lists were made alike, and only one saw them.
    """
    compared = lift.compare(sums[-1], sums[0])
    shown, not_shown = (arm.outcome / arm.users if arm.users else None for arm in (sums[0], sums[-1]))
    return ListedVisits(shown=shown, not_shown=not_shown, lift=compared.lift, interval=compared.interval)
