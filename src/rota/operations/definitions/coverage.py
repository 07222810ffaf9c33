"""Which of a site's sources a bundle speaks for."""

import os
from collections import Counter
from collections.abc import Collection, Iterable

from rota.model.bundle import Bundle

Lifetime = tuple[str, str, str, str, float, float | None]


class Coverage:
    """A file is one source by whichever links it is reached."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._real = {os.path.realpath(each) for each in bundle.sources if os.path.isabs(each)}
        folders = bundle.folders | set(map(os.path.realpath, bundle.folders))
        self._folders = tuple(each.rstrip("/") + "/" for each in folders)
        self._known: dict[str, bool] = {}

    def covers(self, source: str) -> bool:
        """Whether the bundle holds all that the source now defines."""
        if source not in self._known:
            self._known[source] = source in self._bundle.sources or self._covers_path(source)
        return self._known[source]

    def _covers_path(self, source: str) -> bool:
        if not os.path.isabs(source) or not (self._real or self._folders):
            return False
        real = os.path.realpath(source)
        if real in self._real:
            return True
        is_inside = source.startswith(self._folders) or real.startswith(self._folders)
        return is_inside and not os.path.exists(source)


def last_time_as(
    wanted: Collection[tuple[str, str, str]], versions: Iterable[Lifetime]
) -> float | None:
    """When these versions last ceased to be exactly the wanted kinds, names and digests."""
    matching: Counter[float] = Counter()
    others: Counter[float] = Counter()
    for _, kind, name, digest, created, retired in versions:
        changes = matching if (kind, name, digest) in wanted else others
        changes[created] += 1
        if retired is not None:
            changes[retired] -= 1
    has, beside, ended = 0, 0, None
    for instant in sorted(matching.keys() | others.keys()):
        if has and (has, beside) == (len(wanted), 0):
            ended = instant
        has, beside = has + matching[instant], beside + others[instant]
    return None if (has, beside) == (len(wanted), 0) else ended
