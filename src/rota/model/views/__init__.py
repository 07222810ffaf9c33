"""What users are shown. These are the objects of the client, and the JSON of the rest."""

import base64
import datetime as dt
from dataclasses import fields, is_dataclass
from typing import Any

from rota.model.rights import Grant, Role
from rota.model.views.accounts import AccountView, Approval, Granted, Issued
from rota.model.views.ahead import (
    Alert,
    Closures,
    Comparison,
    Difference,
    Discrepancy,
    Fact,
    Holiday,
    LockDelay,
    Plan,
    Planned,
    Reconciliation,
    Rehearsal,
    Why,
    Window,
)
from rota.model.views.releases import (
    Artifact,
    ArtifactPiece,
    Deployed,
    ReleaseChange,
    ReleaseView,
    SourceView,
)
from rota.model.views.runs import CallView, Event, EventPage, ExternalView, LogPiece, Run, StepView
from rota.model.views.site import (
    Applied,
    BlackoutView,
    Broken,
    DeadlineView,
    Holder,
    JobView,
    LockView,
    NodeView,
    Overview,
    QueueView,
    ScheduleState,
    ScheduleView,
    Signaled,
    Totals,
)
from rota.model.views.teams import TeamView

__all__ = [
    "AccountView",
    "Alert",
    "Applied",
    "Approval",
    "Artifact",
    "ArtifactPiece",
    "BlackoutView",
    "Broken",
    "CallView",
    "Closures",
    "Comparison",
    "DeadlineView",
    "Deployed",
    "Difference",
    "Discrepancy",
    "Event",
    "EventPage",
    "ExternalView",
    "Fact",
    "Grant",
    "Granted",
    "Holder",
    "Holiday",
    "Issued",
    "JobView",
    "LockDelay",
    "LockView",
    "LogPiece",
    "NodeView",
    "Overview",
    "Plan",
    "Planned",
    "QueueView",
    "Reconciliation",
    "Rehearsal",
    "ReleaseChange",
    "ReleaseView",
    "Role",
    "Run",
    "ScheduleState",
    "ScheduleView",
    "Signaled",
    "SourceView",
    "StepView",
    "TeamView",
    "Totals",
    "Why",
    "Window",
    "plain",
]


def plain(value: Any) -> Any:
    """A view as JSON values."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, dt.date):
        return value.isoformat()
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [plain(each) for each in value]
    if isinstance(value, bytes):
        return base64.urlsafe_b64encode(value).decode()
    return value
