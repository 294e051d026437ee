"""Starting an experiment that can work, and ending it, perhaps by giving everyone one of its variants."""

from sqlalchemy import Connection

from app.db import editions
from app.errors import ConflictError, InvalidError
from app.experiments import store
from app.experiments.schemas import HOLDOUT, NewExperiment, StoredExperiment, Variant
from app.models import store as model_store
from app.models.live import LiveModels
from app.settings import Settings
from app.surfaces import store as surface_store
from app.surfaces.checks import check_surface, unknown_in_surface
from app.surfaces.schemas import NO_SURFACE, SurfaceDefinition
from ml.catalogue.catalogue import Catalogue
from ml.errors import ModelFormatError


def start(live: LiveModels, settings: Settings, new: NewExperiment) -> list[str]:
    """Start an experiment, and return warnings of the names in its variants that no venue has."""
    new.check_arms()
    if not settings.answer_retention_days:
        raise ConflictError("the answer log is switched off, so nobody would enter: set CARA_ANSWER_RETENTION_DAYS")
    for at, variant in enumerate(new.variants):
        _require_loadable(live, variant, f"variants.{at}.model")
    catalogue = live.refresh().catalogue
    surface = live.database.write(_start, new, catalogue)
    unknown = (text for variant in new.variants for text in unknown_in_surface(catalogue, variant.over(surface)))
    return list(dict.fromkeys(unknown))


def stop(live: LiveModels, name: str, promoted: str | None) -> list[str]:
    """Stop an experiment, and return a warning if its promotion changes the surface under another one."""
    experiment = live.database.read(store.get, name)
    variant = None if promoted is None else _promotable(experiment, promoted)
    if variant:
        _require_loadable(live, variant, "promote")
    warnings = live.database.write(_stop, name, variant)
    live.refresh()
    return warnings


def _require_loadable(live: LiveModels, variant: Variant, field: str) -> None:
    if variant.model:
        live.database.read(model_store.get, variant.model, field)
        try:
            live.load(variant.model)
        except ModelFormatError as error:
            raise ConflictError(str(error), field) from None


def _start(connection: Connection, new: NewExperiment, catalogue: Catalogue) -> SurfaceDefinition:
    """Store the experiment, and return the surface that it runs on."""
    # This takes the lock on editions, so that no surface or version can be deleted before the experiment is stored.
    editions.next_edition(connection)
    surface = _surface_of(connection, new)
    for at, variant in enumerate(new.variants):
        if variant.model:
            model_store.get(connection, variant.model, f"variants.{at}.model")
        try:
            check_surface(catalogue, variant.over(surface))
        except InvalidError as error:
            raise error.within(f"variants.{at}") from None
    store.add(connection, new)
    return surface


def _promotable(experiment: StoredExperiment, name: str) -> Variant:
    variants = {variant.name: variant for variant in experiment.variants}
    if name == HOLDOUT:
        raise InvalidError("cannot be the holdout: to show nothing, stop asking", "promote")
    if name not in variants:
        raise InvalidError(f"must be one of its variants: {', '.join(map(repr, variants))}", "promote")
    if variants[name].changes_the_surface and not experiment.surface:
        raise ConflictError(
            "the experiment has no surface to keep that variant's parameters, boosts or rest: "
            "stop it without promoting, and put them in a surface or in your requests",
            "promote",
        )
    return variants[name]


def _stop(connection: Connection, name: str, variant: Variant | None) -> list[str]:
    editions.next_edition(connection)
    experiment = store.get(connection, name)
    if variant and experiment.promoted not in (None, variant.name):
        raise ConflictError(f"{experiment.promoted!r} has been promoted already", "promote")
    # It is stopped first, so that its own promotion does not mark it as edited while it ran.
    store.stop(connection, experiment, variant.name if variant else None)
    if variant and not experiment.promoted:
        if variant.model:
            model_store.activate(connection, variant.model)
        if experiment.surface and variant.changes_the_surface:
            promoted = variant.over(_surface_of(connection, experiment))
            return surface_store.put(connection, experiment.surface, promoted).warnings
    return []


def _surface_of(connection: Connection, experiment: NewExperiment) -> SurfaceDefinition:
    return surface_store.get(connection, experiment.surface, "surface") if experiment.surface else NO_SURFACE
