"""Releases, and the artifacts of runs."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rota.model.views.site import Applied


@dataclass(frozen=True, slots=True)
class ReleaseView:
    id: str
    source: str
    label: str
    current: bool
    environment: str | None
    deployed: dt.datetime  # when it was last made current
    by: str
    files: int
    size: int


@dataclass(frozen=True, slots=True)
class SourceView:
    """A source that is deployed, or that has environments."""

    name: str
    environment: str | None  # empty for the base values; None if it has no environments
    release: str | None  # None if its files are used where they lie


@dataclass(frozen=True, slots=True)
class ReleaseChange:
    """What a deploy or a rollback does to one source."""

    release: ReleaseView
    replaces: str | None  # the release that was current before; its own id if nothing has changed
    added_files: list[str]
    changed_files: list[str]
    removed_files: list[str]
    left_out: dict[str, str] = field(default_factory=dict)  # by path, with the reason


@dataclass(frozen=True, slots=True)
class Deployed:
    changes: list[ReleaseChange]
    definitions: Applied

    @property
    def release(self) -> ReleaseView:
        """That of the first source."""
        return self.changes[0].release


class Alteration(NamedTuple):
    """A definition or a file that is not the same in two releases."""

    kind: str  # that of a definition, or "file"
    name: str
    before: str | None  # its keys as JSON, which is read only for the few that are shown
    after: str | None

    @property
    def how(self) -> Literal["added", "changed", "removed"]:
        return "added" if self.before is None else "removed" if self.after is None else "changed"


@dataclass(frozen=True, slots=True)
class Term:
    """A time for which a release was current."""

    began: dt.datetime
    by: str
    replaced: str | None  # None if that was no release, or is no longer kept


@dataclass(frozen=True, slots=True)
class ReleaseComparison:
    release: ReleaseView
    labels: list[str]  # the latest last
    terms: list[Term]  # the latest first
    others: list[ReleaseView]  # of its source
    against: ReleaseView | None
    alterations: list[Alteration] | None  # None if they would tell of another team


@dataclass(frozen=True, slots=True)
class Artifact:
    run: int
    attempt: int
    name: str
    size: int
    modified: dt.datetime
    older_than_run: bool  # the run did not write it


@dataclass(frozen=True, slots=True)
class ArtifactPiece:
    __pydantic_config__ = {"val_json_bytes": "base64", "ser_json_bytes": "base64"}

    data: bytes
