"""Shows an action's form, and carries it out."""

from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from rota.errors import NotFoundError, RotaError
from rota.model.views import Issued
from rota.operations.session import Session
from rota.web.console import forms
from rota.web.console.actions import ACTIONS
from rota.web.console.actions.action import Action
from rota.web.console.rendering import render
from rota.web.console.visits import Visitor, Vouched, local_path
from rota.web.failures import describe

router = APIRouter()


def _allowed(session: Session, name: str) -> Action:
    if (action := ACTIONS.get(name)) is None:
        raise NotFoundError(f'no action named "{name:.60}"')
    session.require(action.operation.roles)  # type: ignore[attr-defined]
    return action


@router.get("/do/{name}")
def ask(
    request: Request, session: Visitor, name: str, subject: str = "", back: str = "/"
) -> Response:
    fields = _allowed(session, name).form(session, subject)
    place: dict[str, Any] = {"name": name, "subject": subject, "back": local_path(back)}
    return render(request, "action", **place, fields=fields, error=None)


@router.post("/do/{name}")
def act(request: Request, session: Visitor, name: str, form: Vouched) -> Response:
    action, subject = _allowed(session, name), form.get("subject", "")
    fields, back = action.form(session, subject), local_path(form.get("back"))
    place: dict[str, Any] = {"name": name, "subject": subject, "back": back}
    try:
        result = action.perform(session, subject, forms.read(fields, form))
    except RotaError as error:
        status, failure = describe(error)
        typed = forms.typed_again(fields, form)
        return render(request, "action", status, **place, fields=typed, error=failure.message)
    secret, warnings = None, getattr(result, "warnings", ())
    if isinstance(result, Issued):
        origin = str(request.base_url).rstrip("/")
        secret = origin * result.secret.startswith("/") + result.secret
    if secret or warnings:
        return render(request, "result", **place, secret=secret, warnings=warnings)
    target = action.leads_to.format(result) if action.leads_to else back
    return RedirectResponse(f"{target}{'&' if '?' in target else '?'}done={name}", 303)
