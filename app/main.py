"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app import errors
from app.console.routes import add_console
from app.http.access import describe_keys
from app.http.admission import Admission
from app.http.observer import Observer
from app.http.query import LENIENT
from app.http.responses import handle_errors
from app.http.routes import (
    answers,
    categories,
    checkins,
    events,
    experiments,
    health,
    jobs,
    models,
    recommendations,
    surfaces,
    users,
    venues,
)
from app.keys import Keys
from app.service import Service
from app.settings import Settings

DESCRIPTION = """Post venues and check-ins; get back the top venues for a user, a time and a place.

Press **Authorize** and paste a key from `cara keys`. Store a venue, post a check-in, and ask `/recommendations`."""


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.service = Service(settings)
        yield
        app.state.service.close()

    app = FastAPIOffline(
        title="CARA",
        version=version("cara-recommender"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/static",
        # By default the page sends the spec's address to swagger.io.
        swagger_ui_parameters={"validatorUrl": None},
        # FastAPI's own traces would carry paths and queries, and so ids and coordinates.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses=errors.documented(
            errors.UnauthorizedError,
            errors.ForbiddenError,
            errors.TooLargeError,
            errors.InvalidError,
            errors.UnavailableError,
        ),
    )
    # These parse their own parameters.
    app.include_router(recommendations.router)
    for feature in (checkins, events, venues, categories, users, surfaces, experiments, jobs, models, answers, health):
        app.include_router(feature.router, dependencies=LENIENT)
    add_console(app, settings)
    handle_errors(app)
    app.add_middleware(Admission, keys=Keys(settings), max_requests=settings.max_requests)
    app.add_middleware(Observer)
    describe_keys(app.openapi())
    return app
