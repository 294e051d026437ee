"""The surfaces and the running experiments, as a replica holds them with each edition."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from sqlalchemy import Connection

from app.db.revisions import EnteredArms
from app.experiments import store
from app.experiments.arms import Arm, Running
from app.surfaces import store as surface_store
from app.surfaces.schemas import NO_SURFACE, Surface
from app.venues.edition import Edition


@dataclass(frozen=True)
class ListRules:
    surfaces: Mapping[str, Surface] = field(default_factory=dict)
    # Each experiment is under the name of its surface, or under None if it covers the requests that name none.
    experiments: Mapping[str | None, Running] = field(default_factory=dict)

    @cached_property
    def pinned_versions(self) -> set[str]:
        return {arm.version for running in self.experiments.values() for arm in running.arms if arm.version}

    def arm_of(self, user: str, surface: str | None, entered: EnteredArms = ()) -> Arm | None:
        running = self.experiments.get(surface)
        return running.arm_of(user, entered) if running else None


def read_rules(connection: Connection) -> ListRules:
    surfaces = {surface.name: surface for surface in surface_store.by_name(connection)}
    experiments = {
        each.surface: Running(each, surfaces.get(each.surface or "", NO_SURFACE)) for each in store.running(connection)
    }
    return ListRules(surfaces, experiments)


def rules_of(edition: Edition) -> ListRules:
    return cast(ListRules, edition.rules) if edition.rules else ListRules()
