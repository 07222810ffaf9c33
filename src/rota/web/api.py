"""Makes a FastAPI route of each entry in the table."""

import json
from collections.abc import Callable
from dataclasses import MISSING
from inspect import Parameter, Signature
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Body, Depends, Header, Path, Query, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import ConfigDict, create_model
from pydantic import Field as ModelField

from rota.errors import InvalidError, SignInError, did_you_mean
from rota.model.views import plain
from rota.operations import signing_in
from rota.operations.session import Session
from rota.rest.routes import PREFIX, ROUTES, Field, Route
from rota.web.failures import RESPONSES

Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def caller(request: Request, given: Credentials) -> Session:
    if given is None:
        raise SignInError("send a token, as Authorization: Bearer TOKEN")
    return signing_in.by_token(request.app.state.site, given.credentials)


Caller = Annotated[Session, Depends(caller)]


def router() -> APIRouter:
    made = APIRouter(prefix=PREFIX, responses=RESPONSES)
    for route in ROUTES:
        roles = ", ".join(sorted(route.operation.roles))  # type: ignore[attr-defined]
        made.add_api_route(
            route.path,
            _endpoint(route),
            methods=[route.method],
            response_model=None if route.returns is type(None) else route.returns,
            operation_id=route.target.replace(".", "_"),
            summary=route.summary,
            description=f"{route.operation.__doc__ or ''}\n\nRoles: {roles}.".strip(),
            tags=[route.path.split("/")[1]],
        )
    return made


def _endpoint(route: Route) -> Callable[..., Response]:
    by_place = {
        place: [f for f in route.fields if route.place(f) == place]
        for place in ("path", "query", "body")
    }

    def allowed(request: Request, session: Caller) -> Session:
        """Before its values are looked at, so that a refusal tells nothing about them."""
        session.require(route.operation.roles)  # type: ignore[attr-defined]
        known = [each.name for each in by_place["query"]]
        for name in request.query_params.keys() - set(known):
            raise InvalidError(f"no query parameter named {name!r:.60}.{did_you_mean(name, known)}")
        return session

    def endpoint(request: Request, session: Session, **given: Any) -> Response:
        body = given.get("body")
        values = [(f, given[_key(f)]) for f in (*by_place["path"], *by_place["query"])]
        values += [(f, getattr(body, _key(f))) for f in by_place["body"] if body]
        arguments = _arguments(route, values)
        if given.get("idempotency_key"):
            arguments["key"] = arguments.get("key") or given["idempotency_key"]
        result = route.operation(session, **arguments)
        response = Response(json.dumps(plain(result)), media_type="application/json")
        if route.target == "queries.page" and len(result) == arguments["limit"]:
            following = request.url.include_query_params(before=result[-1].id)
            response.headers["Link"] = f'<{following.path}?{following.query}>; rel="next"'
        return response

    parameters = [
        _parameter("request", Request),
        _parameter("session", Annotated[Session, Depends(allowed)]),
        *(_parameter(_key(f), Annotated[_flat(f), Path(alias=f.name)]) for f in by_place["path"]),
        *(
            _parameter(_key(f), Annotated[_flat(f), Query(alias=f.name)], f.default)
            for f in by_place["query"]
        ),
    ]
    if fields := by_place["body"]:
        needed = any(each.default is MISSING for each in fields)
        parameters.append(
            _parameter(
                "body", Annotated[_model(route, fields), Body()], MISSING if needed else None
            )
        )
    if route.target == "submitting.submit":
        parameters.append(_parameter("idempotency_key", Annotated[str | None, Header()], None))
    endpoint.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return endpoint


def _key(field: Field) -> str:
    return field.member or field.argument


def _parameter(name: str, kind: Any, default: Any = MISSING) -> Parameter:
    given = Parameter.empty if default is MISSING else default
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind, default=given)


def _flat(field: Field) -> Any:
    """The type as a URL can hold it. The operation reads dates and times from text itself."""
    options = [field.type, *get_args(field.type)]
    for each in options:
        if hasattr(getattr(each, "__origin__", None), "__len__"):
            return list[get_args(each)[0]]  # type: ignore[misc]
    return next((kind for kind in (str, bool, int) if kind in options), str)


def _model(route: Route, fields: list[Field]) -> Any:
    declared: dict[str, Any] = {
        _key(f): (f.type, ModelField(... if f.default is MISSING else f.default, alias=f.name))
        for f in fields
    }
    name = route.target.replace(".", "_").title().replace("_", "")
    return create_model(name, __config__=ConfigDict(extra="forbid"), **declared)


def _arguments(route: Route, values: list[tuple[Field, Any]]) -> dict[str, Any]:
    arguments = {f.argument: value for f, value in values if not f.member}
    for name, kind in route.groups.items():
        arguments[name] = kind(**{_key(f): v for f, v in values if f.argument == name})
    return arguments
