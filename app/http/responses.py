"""Every failure, whoever raised it, in the one error shape."""

from collections.abc import Mapping

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.errors import ApiError, ErrorBody, OutageError, Problem, invalid

log = structlog.get_logger()
_FRAMEWORK = {
    400: ("invalid", "body: must be JSON in UTF-8"),
    404: ("not_found", "there is no such route: /docs lists them"),
    405: ("method_not_allowed", "this route does not take that method: see /docs"),
}


def error_response(error: ApiError) -> Response:
    message = str(error)
    if isinstance(error, OutageError):
        # The driver's words name hosts and paths, which are for the operator alone.
        log.warning("database unavailable", reason=message)
        message = error.summary
    return _problem(error.status, Problem(code=error.code, message=message, field=error.field), error.headers)


def _problem(status: int, problem: Problem, headers: Mapping[str, str] | None) -> Response:
    return Response(ErrorBody(error=problem).model_dump_json(), status, headers, "application/json")


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(ApiError)
    async def ours(_: Request, error: ApiError) -> Response:
        return error_response(error)

    @app.exception_handler(RequestValidationError)
    async def bad_input(_: Request, error: RequestValidationError) -> Response:
        return error_response(invalid(error.errors()[0]))

    @app.exception_handler(HTTPException)
    async def framework(_: Request, error: HTTPException) -> Response:
        code, message = _FRAMEWORK.get(error.status_code, ("invalid", error.detail))
        status = 422 if error.status_code == 400 else error.status_code
        return _problem(status, Problem(code=code, message=message, field=None), error.headers)
