"""Releases, and the artifacts of runs."""

import datetime as dt
from dataclasses import dataclass, field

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
