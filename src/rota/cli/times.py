"""Commands about when things fire."""

import click

from rota.cli import text
from rota.cli.options import json_option, report


@click.command("next")
@click.argument("rules", nargs=-1, required=True, metavar="RULE...")
@click.option("--timezone", "--tz", default="UTC", show_default=True, metavar="ZONE")
@click.option("--since", metavar="TIME", help="Look from here.  [default: now]")
@click.option("--start", metavar="TIME", help="Where `every` and recurrences count from.")
@click.option("-n", "--count", default=5, show_default=True)
@json_option
def next_(
    rules: tuple[str, ...], timezone: str, since: str | None, start: str | None, count: int
) -> None:
    """Say how a rule reads, and when it fires next. Needs no database.

    \b
    rota next "30 2 * * mon-fri" --tz Europe/London
    """
    from rota.timing.preview import preview

    found = preview(rules, timezone, since, count, start)
    lines = [text.zoned(time) for time in found.times] + ["No more."] * (len(found.times) < count)
    reading = found.reading[0].upper() + found.reading[1:]
    report(found.times, lambda: "\n".join([f"{text.styled(reading, bold=True)}", *lines]))


COMMANDS = [next_]
