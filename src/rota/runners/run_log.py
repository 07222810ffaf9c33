"""The logger of `ctx.log`."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, TextIO

_CLOCK = "%H:%M:%S"
_FORMAT = logging.Formatter("%(asctime)s %(levelname)s %(message)s", _CLOCK)


class RunLog(logging.Logger):
    """To make a record takes most of a line's time, so a plain line is written without one."""

    def __init__(self, stream: TextIO, level: str) -> None:
        super().__init__("job", logging.CRITICAL + 1 if level == "off" else level.upper())
        self._own = logging.StreamHandler(stream)
        self._own.setFormatter(_FORMAT)
        self.addHandler(self._own)

    def isEnabledFor(self, level: int) -> bool:
        """The base class caches this, and `setLevel` clears that only for those of `getLogger`."""
        return not self.disabled and self.manager.disable < level >= self.getEffectiveLevel()

    def _log(self, level: int, msg: object, args: Any, *more: Any, **options: Any) -> None:
        has_names = len(args) == 1 and isinstance(args[0], Mapping)
        if not (more or options or has_names) and self._is_as_made():
            with suppress(Exception):  # The long way says what is wrong.
                text = str(msg) % args if args else str(msg)
                line = f"{_clock(int(time.time()))} {logging.getLevelName(level)} {text}\n"
                self._own.stream.write(line)
                self._own.stream.flush()
                return
        options["stacklevel"] = options.get("stacklevel", 1) + 1
        super()._log(level, msg, args, *more, **options)

    def _is_as_made(self) -> bool:
        own = self._own
        is_alone = self.handlers == [own] and not (self.filters or self.parent)
        return is_alone and own.formatter is _FORMAT and not (own.filters or own.level)


@lru_cache(maxsize=1)
def _clock(second: int) -> str:
    return time.strftime(_CLOCK, _FORMAT.converter(second))
