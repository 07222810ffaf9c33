"""Each operation's place under /api/v1. Its arguments and its answer are the operation's own."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple, get_args, get_type_hints

from rota import errors
from rota.operations.etags import Subject
from rota.operations.facts import Kind
from rota.timing.moments import parse_date

PREFIX = "/api/v1"
# The most exact class first.
ERRORS: dict[type[errors.RotaError], tuple[str, int]] = {
    errors.SignInError: ("unauthenticated", 401),
    errors.ThrottledError: ("throttled", 429),
    errors.AccessError: ("forbidden", 403),
    errors.NotFoundError: ("not_found", 404),
    errors.ChangedError: ("changed", 412),
    errors.StateError: ("wrong_state", 409),
    errors.DefinitionError: ("bad_definitions", 400),
    errors.InvalidError: ("invalid", 400),
    errors.DatabaseError: ("unavailable", 503),
}
# Arguments that have another name on the wire.
_RENAMED = {
    "keys": "definition",
    "first": "from",
    "last": "to",
    "most": "at_most",
}
_LOCAL = ("progress",)
# A change is about what its path names, but for these. Each has a kind, and the argument naming it.
_SUBJECTS: dict[str, tuple[Kind, str]] = {
    "submitting.submit": ("job", "job"),
    "submitting.submit_many": ("job", "job"),
    "control.remove": ("run", "runs"),
    "scheduling.cancel_runs": ("schedule-runs", "name"),
    "signals.send": ("signal", "name"),
}

_TABLE = """
GET    /status                           site.overview            What needs a person, what is next
GET    /deadlines                        site.list_deadlines      Every open deadline
GET    /me                               accounts.whoami          Whose token this is
GET    /etag                             etags.read               A subject's state, for If-Match
GET    /runs                             queries.page             Find runs, newest first
POST   /runs                             submitting.submit        Submit a run
GET    /runs/count                       queries.count            Count runs
POST   /runs/many                        submitting.submit_many   Submit many runs, all or none
POST   /runs/remove                      control.remove           Remove these runs
POST   /runs/remove-matching             control.remove_matching  Remove what a search finds
GET    /runs/{run}                       queries.get              One run
GET    /runs/{run}/ended                 queries.has_ended        Whether a run has ended
GET    /runs/{run}/tree                  queries.tree             A run and every run below it
GET    /runs/{run}/definition            queries.definition_of    The definition that a run has
GET    /runs/{run}/events                queries.events_of        What has happened to a run
GET    /runs/{run}/logs                  logs.read                A page of a run's log
GET    /runs/{run}/logs/tail             logs.tail                The last lines of a run's log
GET    /runs/{run}/why                   explaining.why_run       Explain a run
GET    /runs/{run}/repair-outlook        repair.outlook           What to know before repairing it
GET    /runs/{run}/actions               allowed.of_run           What you can do to a run now
POST   /runs/{run}/cancel                control.cancel           Cancel a run
POST   /runs/{run}/kill                  control.kill             Kill a run
POST   /runs/{run}/hold                  control.hold             Hold a run
POST   /runs/{run}/release               control.release          Release a run
POST   /runs/{run}/rerun                 repair.rerun             Rerun a run
POST   /runs/{run}/set-ok                repair.set_ok            Count a run as succeeded
POST   /runs/{run}/answer                repair.answer            Answer a run's question
POST   /runs/{run}/finish                repair.finish            Finish a run; also its callback
GET    /events                           events.page              Events, oldest first
GET    /events/latest                    events.latest            The latest events, newest first
GET    /jobs                             site.jobs                The applied jobs
GET    /jobs/{job}                       site.get_job             One job
GET    /jobs/{job}/runs                  queries.of_job           Its latest runs, with their steps
GET    /jobs/{job}/versions              site.job_versions        Every version of a job
GET    /jobs/{job}/why                   explaining.why_date      Explain a job for a date
PUT    /jobs/{job}/log-level             scheduling.set_log_level Set a job's log level
POST   /definitions/apply                applying.apply           Apply files on the server
POST   /definitions/check                applying.check           Check files on the server
GET    /schedules                        site.list_schedules      Find schedules
POST   /schedules                        scheduling.add           Add a schedule
GET    /schedules/{schedule}             site.get_schedule        One schedule
PATCH  /schedules/{schedule}             scheduling.amend         Change a schedule
DELETE /schedules/{schedule}             scheduling.remove        Remove a schedule
POST   /schedules/{schedule}/filters     scheduling.amend_filters Add and remove filters
POST   /schedules/{schedule}/pause       scheduling.pause         Pause a schedule
POST   /schedules/{schedule}/resume      scheduling.resume        Resume a schedule
POST   /schedules/{schedule}/cancel-runs scheduling.cancel_runs   Cancel a schedule's runs
POST   /signals                          signals.send             Send a signal
GET    /signals/preview                  signals.preview          What a signal would release
GET    /blackouts                        blackouts.list_blackouts The blackouts
POST   /blackouts                        blackouts.add            Add a blackout
PATCH  /blackouts/{blackout}             blackouts.amend          Change a blackout
DELETE /blackouts/{blackout}             blackouts.remove         Remove a blackout
GET    /plan                             planning.plan            Every firing of a period
GET    /plan/closures                    planning.closures        Holidays and blackout windows
POST   /plan/compare                     foresight.compare        What applying files would change
POST   /rehearsals                       foresight.rehearse       Rehearse a period
GET    /nodes                            cluster.list_nodes       The nodes
POST   /nodes/{node}/drain               cluster.drain            Drain a node
GET    /locks                            cluster.list_locks       The locks
GET    /queues                           cluster.list_queues      The queues
POST   /queues/{queue}/hold              cluster.hold_queue       Hold a queue
POST   /queues/{queue}/release           cluster.release_queue    Release a queue
GET    /variables                        variables.every          The variables
POST   /variables                        variables.add            Add a variable with a new name
PUT    /variables/{variable}             variables.put            Set or rename a variable
DELETE /variables/{variable}             variables.remove         Remove a variable
GET    /users                            accounts.list_users      The users
POST   /users                            accounts.add_user        Add a user
PATCH  /users/{user}                     accounts.change_user     Change a user
DELETE /users/{user}                     accounts.remove_user     Remove a user
POST   /users/{user}/sign-in-link        accounts.sign_in_link    Make a one-time sign-in link
GET    /tokens                           accounts.list_tokens     The tokens
POST   /tokens                           accounts.create_token    Create a token
DELETE /tokens/{token}                   accounts.revoke_token    Revoke a token
POST   /tokens/{token}/rotate            accounts.rotate_token    Give a token a new secret
"""


class Field(NamedTuple):
    """One value of a request. The members of a search are spread out among the rest."""

    name: str  # on the wire
    type: Any
    default: Any  # MISSING if it is required
    argument: str
    member: str | None = None


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    target: str
    summary: str

    @cached_property
    def operation(self) -> Callable[..., Any]:
        module, name = self.target.split(".")
        return getattr(import_module(f"rota.operations.{module}"), name)  # type: ignore[no-any-return]

    @property
    def name(self) -> str:
        """Made of what is public, so that moving an operation renames nothing."""
        words = re.sub(r"{(\w+)}$", r"by_\1", self.path)
        return self.method.lower() + re.sub(r"[/-]", "_", re.sub(r"/{\w+}", "", words))

    @cached_property
    def returns(self) -> Any:
        return get_type_hints(self.operation)["return"]

    @cached_property
    def groups(self) -> dict[str, Any]:
        """The arguments that are dataclasses, each with its class."""
        hints = get_type_hints(self.operation)
        found = {
            name: (*get_args(hint), hint)[0] for name, hint in hints.items() if name != "return"
        }
        return {name: kind for name, kind in found.items() if is_dataclass(kind)}

    @cached_property
    def fields(self) -> list[Field]:
        hints, found = get_type_hints(self.operation), []
        # A path calls its subject by its kind, where an operation may just say `name`.
        renamed = _RENAMED | {"name": self.path.partition("{")[2].partition("}")[0] or "name"}
        for name, each in list(inspect.signature(self.operation).parameters.items())[1:]:
            default = each.default
            if default is each.empty:
                default = None if type(None) in get_args(hints[name]) else MISSING
            if kind := self.groups.get(name):
                blank, types = kind(), get_type_hints(kind)
                found += [
                    Field(f.name, types[f.name], getattr(blank, f.name), name, f.name)
                    for f in fields(kind)
                ]
            elif name not in _LOCAL:
                hint = list[str] if name == "paths" else hints[name]
                found.append(Field(renamed.get(name, name), hint, default, name))
        return found

    @cached_property
    def about(self) -> tuple[Kind, str] | None:
        """The kind of subject that If-Match applies to, and the argument that names it."""
        if self.method == "GET":
            return None
        in_path = (each for each in self.fields if self.place(each) == "path")
        named = ((each.name, each.argument) for each in in_path if each.name in get_args(Kind))
        return _SUBJECTS.get(self.target) or next(named, None)  # type: ignore[return-value]

    def subject(self, arguments: Mapping[str, Any]) -> Subject:
        if self.about is None:
            raise errors.InvalidError(f"{self.method} {self.path} cannot depend on an ETag")
        kind, argument = self.about
        name = arguments[argument]
        if isinstance(name, list):
            if len(name) != 1:
                raise errors.InvalidError("an ETag is of one run, so name exactly one")
            (name,) = name
        if kind == "signal" and arguments.get("date") is not None:
            name = f"{name}@{parse_date(arguments['date'])}"
        return Subject(kind, str(name))

    def place(self, field: Field) -> str:
        if f"{{{field.name}}}" in self.path:
            return "path"
        return "query" if self.method in ("GET", "DELETE") else "body"


ROUTES = [Route(*line.split(maxsplit=3)) for line in _TABLE.strip().splitlines()]
_BY_TARGET = {f"rota.operations.{route.target}": route for route in ROUTES}


def route_of(operation: Callable[..., Any]) -> Route | None:
    return _BY_TARGET.get(f"{operation.__module__}.{operation.__name__}")
