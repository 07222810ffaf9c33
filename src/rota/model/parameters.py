"""A run's stored parameters. A call shares its chain's large values, so that rows copy none."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from rota.model.encoding import to_json
from rota.model.runs import RunRow

# No parameter can have this name. Under it, each shared one names a parameter of the parent run.
_SHARED = "$shared"
_SHARED_FIRST = f'{{"{_SHARED}"'


def to_text(values: Mapping[str, Any], shared: Mapping[str, str]) -> str:
    if shared:
        return to_json({_SHARED: shared, **values})
    return to_json(values) if values else "{}"


def take_shared(stored: dict[str, Any]) -> dict[str, str]:
    """Leaves only the run's own values."""
    return dict(stored.pop(_SHARED, {}))


def shares(run: RunRow) -> bool:
    """Whether some of its values are stored only with its parent."""
    return run.params.startswith(_SHARED_FIRST)


class Parameters:
    """Reads each parent once, however many of its calls are asked about."""

    def __init__(
        self,
        get_run: Callable[[int], RunRow | None],
        of_parents: dict[int, dict[str, Any]] | None = None,
    ) -> None:
        self._get_run = get_run
        self._of_parents = {} if of_parents is None else of_parents

    def values(self, run: RunRow) -> dict[str, Any]:
        own = json.loads(run.params)
        shared = take_shared(own)
        above = self._of_parent(run.parent) if shared and run.parent else {}
        return {name: above.get(source) for name, source in shared.items()} | dict(own)

    def _of_parent(self, parent: int) -> dict[str, Any]:
        if parent not in self._of_parents:
            run = self._get_run(parent)
            self._of_parents[parent] = self.values(run) if run else {}
        return self._of_parents[parent]
