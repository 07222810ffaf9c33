"""A bar for long commands, where there is a terminal to draw it on."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 2.0


@contextmanager
def progress_bar(
    title: str, *, in_logs_too: bool = False
) -> Iterator[Callable[[float], object] | None]:
    """Gives a function that takes the share that is done."""
    if not sys.stderr.isatty():
        yield _lines(title) if in_logs_too else None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done: bar.update(task, completed=done, total=1.0)


def _lines(title: str) -> Callable[[float], object]:
    """A pipeline has no terminal, and may end a step that prints nothing for long."""
    last = time.monotonic()

    def tell(done: float) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            print(f"{title}: {done:.0%}", file=sys.stderr, flush=True)
            last = time.monotonic()

    return tell
