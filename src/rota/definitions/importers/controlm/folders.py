"""A folder's own start and end, as jobs that do nothing. Only a folder that needs one gets it."""

from collections.abc import Iterator

from rota.definitions.importers.controlm.catalog import Catalog, Item
from rota.definitions.importers.controlm.elements import Element
from rota.definitions.importers.controlm.events import Events, Need
from rota.definitions.importers.days import covers
from rota.definitions.importers.document import Reason

_AT_START = ("INCOND", "QUANTITATIVE", "CONTROL")
_AT_END = ("OUTCOND", "ON", "SHOUT")


def add_markers(catalog: Catalog) -> list[Item]:
    markers = []
    for folder in catalog.folders:
        element, jobs = folder.element, list(folder.jobs)
        has_several = len(jobs) + bool(element.all(*_AT_END)) > 1
        by_hand = not folder.parent and has_several and folder.is_with_its_folder
        if by_hand or element.all(*_AT_START) or element.is_on("CONFIRM"):
            folder.gate = _marker(folder, "start", _AT_START, catalog)
            folder.gate.is_with_its_folder = folder.is_with_its_folder and bool(folder.parent)
            markers.append(folder.gate)
            if element.all("QUANTITATIVE", "CONTROL"):
                text = "the folder's resources are held only as it starts, and not while it runs"
                folder.gate.doubt(Reason.RESOURCE, text)
        if element.all(*_AT_END):
            folder.end = _marker(folder, "end", _AT_END, catalog)
            markers.append(folder.end)
    return markers


def _marker(folder: Item, which: str, tags: tuple[str, ...], catalog: Catalog) -> Item:
    element = folder.element
    attributes = {key: value for key, value in element.attributes.items() if key != "CYCLIC"}
    if which == "end":
        attributes["CONFIRM"] = ""
    children = element.all(*tags, "RULE_BASED_CALENDAR", "RULE_BASED_CALENDARS")
    marker = Item(Element(element.tag, element.line, attributes, children), folder.parent)
    marker.members, marker.stands_for = folder.members, folder
    marker.name = catalog.names.take(f"{folder.old_name}.{which}")
    marker.days, marker.is_automatic = folder.days, folder.is_automatic
    marker.is_with_its_folder = folder.is_with_its_folder
    marker.keys.update(description=f"The {which} of the folder {folder.old_name}", run="true")
    marker.keys.is_added = True
    return marker


def add_order(catalog: Catalog, events: Events) -> None:
    """What is in a folder waits for its start, and its end waits for what is in it."""
    for folder in catalog.folders:
        if folder.gate:
            for job in _first_within(folder):
                if job.is_with_its_folder and not folder.parent:
                    continue  # A trigger on the start makes its run.
                if job.is_automatic or job.is_with_its_folder:
                    events.needs[job].append([Need(folder.gate)])
        if folder.end:
            last = (
                job for job in _last_within(folder) if job.is_automatic or job.is_with_its_folder
            )
            events.needs[folder.end] += [
                [Need(job, if_due=not covers(job.days, folder.days))] for job in last
            ]


def _first_within(folder: Item) -> Iterator[Item]:
    yield from filter(None, [folder.end])
    for member in folder.members:
        if not member.is_folder or member.gate:
            yield member.gate or member
        else:
            yield from _first_within(member)


def _last_within(folder: Item) -> Iterator[Item]:
    for member in folder.members:
        if not member.is_folder or member.end:
            yield member.end or member
        else:
            yield from _last_within(member)
