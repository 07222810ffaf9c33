"""English names of months and weekdays. The standard library's follow the locale."""

from collections.abc import Sequence

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def numbers_by_name(names: Sequence[str], first: int) -> dict[str, int]:
    """Each name's number, under its lower-case spelling in full and in three letters."""
    return {
        spelling.lower(): number
        for number, name in enumerate(names, first)
        for spelling in (name, name[:3])
    }


def listed(items: Sequence[str]) -> str:
    """The items as in a sentence: "a, b and c"."""
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]
