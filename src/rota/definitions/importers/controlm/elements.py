"""An export as a tree, in the words of the XML form. JSON is read into the same words."""

from dataclasses import dataclass, field

from rota.definitions.importers.source import Source

MAX_DEPTH = 60
MAX_ELEMENTS = 2_000_000
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")


@dataclass(eq=False, slots=True)
class Element:
    tag: str
    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Element"] = field(default_factory=list)

    def __getitem__(self, key: str) -> str:
        return self.attributes.get(key, "").strip()

    def __str__(self) -> str:
        return " ".join([self.tag, *(f'{key}="{value}"' for key, value in self.attributes.items())])

    def word(self, key: str) -> str:
        """A value from a fixed list, which exports spell in more than one way."""
        return self[key].upper().replace(" ", "").replace("_", "")

    def is_on(self, key: str) -> bool:
        return self.word(key) not in ("", "0", "N", "NO", "FALSE")

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def add(self, tag: str, line: int, **attributes: str) -> "Element":
        self.children.append(child := Element(tag, line, attributes))
        return child


def check_size(source: Source, line: int, depth: int, count: int) -> None:
    """For the element that begins on this line, with how many there have been."""
    if depth > MAX_DEPTH:
        raise source.refusal(line, f"an export can nest at most {MAX_DEPTH} deep")
    if count > MAX_ELEMENTS:
        text = f"an export can have at most {MAX_ELEMENTS:,} elements; split it"
        raise source.refusal(line, text)
