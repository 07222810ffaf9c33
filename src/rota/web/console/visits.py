"""Who a browser is, and whether a form that it sends came from one of these pages."""

import hmac
from typing import Annotated
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

from fastapi import Depends, Request, Response

from rota.errors import AccessError, InvalidError
from rota.operations.accounts import authentication, credentials
from rota.operations.session import Session
from rota.timing.zones import zone

_MAX_FIELDS = 5000


def _is_secure(request: Request) -> bool:
    """Behind a proxy that ends TLS, only the public URL may tell."""
    public_url: str = request.app.state.public_url or ""
    return request.url.scheme == "https" or public_url.startswith("https:")


def _cookie_name(request: Request, kind: str) -> str:
    # Browsers share cookies among ports, and two sites may be served from one machine.
    prefix = "__Host-" if _is_secure(request) else ""
    return f"{prefix}{kind}{request.url.port or ''}"


def cookie(request: Request, kind: str = "rota") -> str:
    return request.cookies.get(_cookie_name(request, kind), "")


def set_cookie(
    request: Request,
    response: Response,
    value: str,
    kind: str = "rota",
    seconds: float = authentication.LOGIN_SECONDS,
) -> Response:
    """An empty value takes it away."""
    response.set_cookie(
        _cookie_name(request, kind),
        value,
        max_age=int(seconds) if value else 0,
        secure=_is_secure(request),
        httponly=True,
        samesite="lax",
    )
    return response


def address(request: Request) -> str:
    return request.client.host if request.client else ""


def zone_of(request: Request) -> ZoneInfo:
    """The browser's own, which the script notes in a cookie."""
    try:
        return zone(request.cookies.get("rota-zone", "UTC"))
    except InvalidError:
        return zone("UTC")


def visitor(request: Request) -> Session:
    session = request.state.session = authentication.by_cookie(
        request.app.state.site, cookie(request)
    )
    session.reader_zone = zone_of(request).key
    return session


def form_token(request: Request) -> str:
    return credentials.digest(f"form {cookie(request)}")


async def _posted(request: Request) -> dict[str, str]:
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    own_origins = (None, str(request.base_url).rstrip("/"), request.app.state.public_url)
    # Only an old browser, or plain HTTP beyond loopback, leaves out where the form came from.
    own = site == "same-origin" if site else origin in own_origins
    if not own:
        raise AccessError("this form was sent from another site")
    try:
        text = (await request.body()).decode()
        return dict(parse_qsl(text, keep_blank_values=True, max_num_fields=_MAX_FIELDS))
    except ValueError:
        raise InvalidError("this is not a form that the console sent") from None


Posted = Annotated[dict[str, str], Depends(_posted)]


async def _keep_form(request: Request) -> None:
    """Should the sign-in have ended, this tells which form to come back to."""
    request.state.form = await _posted(request) if request.method == "POST" else {}


def _visitor(request: Request, _: Annotated[None, Depends(_keep_form)]) -> Session:
    return visitor(request)


Visitor = Annotated[Session, Depends(_visitor)]


class EarlierSignInError(AccessError):
    """The form does not have the token of the present sign-in."""


def _vouched(request: Request, _: Visitor, form: Posted) -> dict[str, str]:
    if not hmac.compare_digest(form.get("csrf", "").encode(), form_token(request).encode()):
        raise EarlierSignInError(
            "this form is from an earlier sign-in, so nothing was done; load its page again"
        )
    return form


Vouched = Annotated[dict[str, str], Depends(_vouched)]


def local_path(target: str | None) -> str:
    """Where to go next, if that is on this server."""
    text = target or "/"
    plain = text.isprintable() and "\\" not in text and not text.startswith("//")
    return text if plain and text.startswith("/") and not urlsplit(text).netloc else "/"
