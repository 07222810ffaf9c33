"""Where a schedule departs from its rule, so that each date's firing is made exactly once."""

from rota.model.structs import Frozen


class Adjustments(Frozen, frozen=True):
    # Firings that an edit moved into the past, each with its old instant and its new date.
    owed: tuple[tuple[float, str], ...] = ()
    taken: tuple[float, ...] = ()  # instants whose firings are made at another time
    # Firings that an edit would repeat, each with its date and the date that has had the firing.
    repeats: tuple[tuple[float, str, str], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.owed or self.taken or self.repeats)
