"""One family of errors, and the one shape in which they reach a client."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, Field

from ml.errors import CaraError


class Problem(BaseModel):
    code: str = Field(examples=["invalid"])
    message: str = Field(description="The cause and the remedy.", examples=["lat: must be a number from -90 to 90"])
    field: str | None = Field(description="The parameter or body field at fault, if one is.", examples=["lat"])


class ErrorBody(BaseModel):
    error: Problem


class ApiError(CaraError):
    status: ClassVar[int] = 500
    code: ClassVar[str] = "internal"
    headers: ClassVar[dict[str, str]] = {}

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.cause = message
        self.field = field

    def within(self, parent: str) -> Self:
        return type(self)(self.cause, f"{parent}.{self.field}" if self.field else parent)


class UnauthorizedError(ApiError):
    """The key is missing or wrong."""

    status = 401
    code = "unauthorized"
    headers: ClassVar[dict[str, str]] = {"WWW-Authenticate": "Bearer"}


class ForbiddenError(ApiError):
    """This route needs the admin key."""

    status = 403
    code = "forbidden"


class NotFoundError(ApiError):
    """Nothing has that id."""

    status = 404
    code = "not_found"


class ConflictError(ApiError):
    """The request contradicts what is stored."""

    status = 409
    code = "conflict"


class TooLargeError(ApiError):
    """The body is over the limit."""

    status = 413
    code = "too_large"


class InvalidError(ApiError):
    """A parameter or field cannot be used."""

    status = 422
    code = "invalid"


class UnavailableError(ApiError):
    """The database is out of reach, or the server is full. Retry after the seconds in `Retry-After`."""

    status = 503
    code = "unavailable"
    headers: ClassVar[dict[str, str]] = {"Retry-After": "2"}


class OutageError(UnavailableError):
    def __init__(self, summary: str, cause: str) -> None:
        super().__init__(f"{summary} ({cause})")
        self.summary = summary


def documented(*errors: type[ApiError]) -> dict[int | str, dict[str, Any]]:
    return {error.status: {"model": ErrorBody, "description": error.__doc__} for error in errors}


def invalid(fault: Any) -> InvalidError:
    """One of pydantic's errors, without the input, which may be huge or private."""
    path = [str(part)[:60] for part in fault["loc"]]
    if fault["type"] == "json_invalid":
        return InvalidError(f"is not valid JSON: {fault['ctx']['error']}", "body")
    field = ".".join(path[1:] if len(path) > 1 and path[0] in ("body", "query", "path") else path)
    message = _PLAIN.get(fault["type"]) or fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return InvalidError(message, field.encode(errors="replace").decode() or None)


_PLAIN = {
    "missing": "is required",
    "extra_forbidden": "is not a field here: see /docs",
    "model_type": "must be a JSON object",
    "model_attributes_type": "must be a JSON object, sent with Content-Type: application/json",
}
