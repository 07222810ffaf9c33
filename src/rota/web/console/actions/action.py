"""A button: the operation that it calls, and the form that gathers its arguments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from rota.operations.session import Session
from rota.web.console.forms import Field

REASON = Field("reason", "Reason", hint="For the audit trail")
Fields = Sequence[Field]


@dataclass(frozen=True)
class Action:
    operation: Callable[..., Any]  # its roles decide who is shown the button
    label: str
    title: str  # of its form; {} is the subject
    effect: str
    done: str
    fields: Fields | Callable[[Session, str], Fields] = (REASON,)
    tone: Literal["", "primary", "danger"] = ""
    call: Callable[..., Any] | None = None  # where the form is not just the operation's arguments
    leads_to: str | None = None  # a path, with {0} for the result; else back to the page before

    def form(self, session: Session, subject: str) -> Fields:
        return self.fields(session, subject) if callable(self.fields) else self.fields

    def perform(self, session: Session, subject: str, arguments: Mapping[str, Any]) -> Any:
        subjects = [subject] if "{}" in self.title else []
        return (self.call or self.operation)(session, *subjects, **arguments)
