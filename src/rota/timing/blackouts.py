"""Windows of time. Each includes its start and leaves out its end."""

from typing import NamedTuple

from rota.timing.rules import Rule, last_until

_MAX_JOINED = 20_000


class Windows(NamedTuple):
    starts: Rule
    lasts: float

    def end_of(self, instant: float) -> float | None:
        """When the window around this instant ends, if it is in one. Another may follow at once."""
        start = last_until(self.starts, instant - self.lasts, instant)
        return None if start is None else start + self.lasts

    def covers(self, instant: float) -> bool:
        start = self.starts.next_after(instant - self.lasts)
        return start is not None and start <= instant

    def ever_closes(self, after: float) -> bool:
        """False if windows follow each other with no gap for five years, or 20,000 times."""
        instant = first = self.starts.next_after(after) or after
        for _ in range(_MAX_JOINED):
            if (end := self.end_of(instant)) is None:
                return True
            if (instant := end) - first > 5 * 366 * 86400 + self.lasts:
                break
        return False
