"""`rota db`."""

import click

from rota import operations
from rota.cli import text
from rota.cli.options import perform, report, reporting


@click.group()
def db() -> None:
    """Back up, restore, upgrade or move the database."""


@db.command()
@reporting
def status() -> None:
    """Its format, and whether that needs an upgrade."""
    found = perform(operations.site.database.status)
    verdict = (
        f"up to date, with {text.counted(found.runs, 'run')}"
        if found.runs is not None
        else f"this Rota has format {found.latest_format}"
        + ("; `rota db upgrade` migrates it" if found.format < found.latest_format else "")
    )
    report(found, lambda: f"{text.safe(found.database)} has format {found.format}: {verdict}.")


@db.command()
@reporting
def upgrade() -> None:
    """Migrate it to this Rota's format. Stop the nodes first."""
    found = perform(operations.site.database.upgrade)
    report(found, lambda: f"{text.safe(found.database)} has format {found.format}.")


@db.command()
@click.argument("file", type=click.Path())
@reporting
def backup(file: str) -> None:
    """Write a consistent, checked copy of a SQLite site, while its nodes go on."""
    perform(operations.site.database.backup, file)
    report({"file": file}, lambda: f"Wrote {text.safe(file)}.")


@db.command()
@click.argument("file", type=click.Path())
@reporting
def restore(file: str) -> None:
    """Put a backup in the place of a SQLite site. The old state is kept beside it."""
    perform(operations.site.database.restore, file)
    told = (
        "Restored. Every queue is held, since work may have run after the backup was made.\n"
        "Start a node, cancel what has been done already, then: rota release --queue '*'"
    )
    report({"file": file}, lambda: told)


@db.command()
@click.argument("url")
@reporting
def copy(url: str) -> None:
    """Copy a SQLite site to an empty PostgreSQL database, and verify every row."""
    counts = perform(operations.site.database.copy, url)
    rows = text.counted(sum(counts.values()), "row")
    report(counts, lambda: f"Copied and verified {rows}. The old site's queues are now held.")
