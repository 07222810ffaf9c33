"""What a Python job is told about its run, and what it can ask for."""

import json
import logging
import sys
from collections.abc import Callable
from datetime import date
from functools import cached_property
from typing import Any, TextIO

from rota.errors import InvalidError
from rota.model.attempts import Attempt, revived


class Canceled(BaseException):
    """Raise this to comply with a request to stop. The run ends `canceled`."""


class Context:
    """Handed to a job function whose first parameter is named `ctx`."""

    def __init__(self, attempt: Attempt, is_canceled: Callable[[], bool]) -> None:
        self.run_id: int = attempt.run
        self.attempt: int = attempt.number
        self.key: str = attempt.key
        self.date: date = date.fromisoformat(attempt.date)
        self.params: dict[str, Any] = revived(attempt.body.param_types, json.loads(attempt.params))
        self._level, self._is_canceled = attempt.body.log_level, is_canceled
        self._return_code: int | None = None
        self._outputs: dict[str, Any] = {}

    @property
    def canceled(self) -> bool:
        """True once a stop was requested."""
        return self._is_canceled()

    @property
    def return_code(self) -> int | None:
        """Kept whether the function returns or raises, and judged by the job's `exit_codes`."""
        return self._return_code

    @return_code.setter
    def return_code(self, code: int | None) -> None:
        if code is not None and not (isinstance(code, int) and abs(code) < 2**63):
            raise InvalidError(f"a return code is a whole number, not {code!r:.60}")
        self._return_code = code if code is None else int(code)

    def set_output(self, name: str, value: Any) -> None:
        """Kept whether the function returns or raises."""
        self._outputs[name] = value

    @cached_property
    def log(self) -> logging.Logger:
        """Writes to the run's standard output, at the job's `log_level`."""
        return self._logger(sys.stdout)

    @cached_property
    def error_log(self) -> logging.Logger:
        """Writes to the run's standard error, at the job's `log_level`."""
        return self._logger(sys.stderr)

    def _logger(self, stream: TextIO) -> logging.Logger:
        level = logging.CRITICAL + 1 if self._level == "off" else self._level.upper()
        logger, handler = logging.Logger("job", level), logging.StreamHandler(stream)
        handler.setFormatter(_FORMAT)
        logger.addHandler(handler)
        return logger


_FORMAT = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S")
