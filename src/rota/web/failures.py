"""Errors as the API gives them."""

from dataclasses import dataclass, field
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from rota.errors import DatabaseError, RotaError
from rota.rest.routes import ERRORS

_OF_HTTP = {404: "not_found", 405: "wrong_method", 413: "too_large"}


@dataclass
class Failure:
    type: str
    message: str
    problems: list[dict[str, Any]] = field(default_factory=list)  # each with file, line and text


@dataclass
class Refusal:
    error: Failure


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "Refused; `error.type` says how"},
    503: {"model": Refusal, "description": "The database cannot be reached"},
}


def describe(error: Exception) -> tuple[int, Failure]:
    """The status, and what the caller is told."""
    if isinstance(error, RequestValidationError):
        told = (
            f"{'.'.join(map(str, e['loc'][1:] or e['loc']))}: {e['msg']}"
            for e in error.errors()[:10]
        )
        return 400, Failure("invalid", "; ".join(told))
    if isinstance(error, HTTPException):
        return error.status_code, Failure(_OF_HTTP.get(error.status_code, "invalid"), error.detail)
    assert isinstance(error, RotaError)
    name, status = next(
        (ERRORS[kind] for kind in ERRORS if isinstance(error, kind)), ("invalid", 400)
    )
    if isinstance(error, DatabaseError):  # its text names hosts and paths
        return status, Failure(name, "the server cannot use its database")
    return status, Failure(
        name, str(error), [each._asdict() for each in getattr(error, "problems", ())]
    )


def as_json(_: Request | None, error: Exception) -> JSONResponse:
    status, failure = describe(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else getattr(error, "headers", None)
    failure.message = failure.message.encode(errors="backslashreplace").decode()
    return JSONResponse({"error": vars(failure)}, status, headers)
