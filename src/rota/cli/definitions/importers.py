"""Commands that turn another scheduler's files into definitions."""

from collections.abc import Callable
from typing import IO, TYPE_CHECKING, Any

import click

from rota.cli.text import counted, safe
from rota.errors import InvalidError, Problem

if TYPE_CHECKING:
    from rota.definitions.importers.document import Imported

_LONGEST_NOTE = 400  # the comment in the YAML has all of it


def _reading(command: Callable[..., None]) -> Callable[..., None]:
    zone_help = "The old scheduler's time zone.  [default: this machine's]"
    command = click.option("--encoding", default="utf-8", show_default=True, metavar="NAME")(
        command
    )
    command = click.option("--timezone", "--tz", "tz", metavar="ZONE", help=zone_help)(command)
    return click.argument("file", type=click.File("rb"))(command)


@click.group("import")
def import_() -> None:
    """Turn a crontab or AutoSys JIL into definitions.

    The YAML goes to standard output, and what was not translated to standard error. Nothing is
    run or applied. FILE may be - for standard input.
    """


@import_.command()
@_reading
@click.option(
    "--form",
    type=click.Choice(["user", "system"]),
    help="A system crontab names a user in each entry.  [default: detected]",
)
@click.option("--user", metavar="NAME", help="Whose crontab it is.  [default: the node's user]")
@click.option("--prefix", default="", metavar="TEXT", help="Begin each job's name with this.")
def crontab(form: str | None, **options: Any) -> None:
    """Import a user's or a system crontab.

    \b
    crontab -l | rota import crontab - > jobs.yaml
    """
    from rota.definitions.importers.cron.crontab import import_crontab

    _run(import_crontab, system=form == "system" if form else None, **options)


@import_.command()
@_reading
def jil(**options: Any) -> None:
    """Import AutoSys jobs, and any calendars in the same file.

    \b
    autorep -J ALL -q | rota import jil - > jobs.yaml
    """
    from rota.definitions.importers.jil.jil import import_jil

    _run(import_jil, **options)


def _run(
    importer: Callable[..., "Imported"], file: IO[bytes], tz: str | None, encoding: str, **more: Any
) -> None:
    from rota.definitions.importers.source import read_source
    from rota.timing.zones import zone

    timezone = zone(_local_zone() if tz is None else tz).key
    found = importer(read_source(file, file.name, encoding), timezone, **more)
    click.echo(found.yaml.encode(), nl=False)  # as bytes: UTF-8, whatever the locale
    lines = [] if tz else [f"{file.name}: times are in this machine's zone, {timezone}; see --tz"]
    for note in found.notes:
        text = ("review: " if note.pauses else "") + safe(note.text, _LONGEST_NOTE)
        lines.append(str(Problem(file.name, note.line, text)))
    counts = counted(found.jobs, "job"), counted(len(found.notes), "note")
    lines.append(f"Imported {counts[0]}, {found.paused:,} paused, with {counts[1]}.")
    click.echo("\n".join(map(safe, lines)), err=True)


def _local_zone() -> str:
    import tzlocal

    try:
        if name := tzlocal.get_localzone_name():
            return name
    except (LookupError, ValueError, OSError):
        pass
    raise InvalidError("cannot tell this machine's time zone; name the old scheduler's with --tz")
