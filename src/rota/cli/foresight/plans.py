"""Commands about when things fire."""

from datetime import date, timedelta

import click

from rota.cli import text
from rota.cli.foresight import plan_text
from rota.cli.options import (
    Command,
    client,
    complete_job,
    env_option,
    json_option,
    report,
    reporting,
    warn,
)
from rota.timing.calendars import MONDAY_TO_FRIDAY
from rota.timing.moments import parse_date


@click.command("next")
@click.argument("rules", nargs=-1, required=True, metavar="RULE...")
@click.option("--timezone", "--tz", default="UTC", show_default=True, metavar="ZONE")
@click.option("--since", metavar="TIME", help="Look from here.  [default: now]")
@click.option("--start", metavar="TIME", help="Where `every` and recurrences count from.")
@click.option("--holidays", metavar="CODE", help="For business days: GB-ENG, NYSE and so on.")
@click.option("-n", "--count", default=5, show_default=True)
@json_option
def next_(
    rules: tuple[str, ...],
    timezone: str,
    since: str | None,
    start: str | None,
    count: int,
    holidays: str | None,
) -> None:
    """Say how a rule reads, and when it fires next. Needs no database.

    \b
    rota next "30 2 * * mon-fri" --tz Europe/London
    """
    from rota.timing.preview import preview

    calendar = MONDAY_TO_FRIDAY
    if holidays:
        from rota.timing.countries import advice_on_parts, holidays_of

        calendar = holidays_of(holidays)
        if advice := advice_on_parts(holidays):
            warn([advice])
    found = preview(rules, timezone, since, count, start, calendar)
    if found.times and found.times[-1].date() > calendar.known_until:
        warn([f"no holidays are known after {calendar.known_until}"])
    lines = [text.zoned(time) for time in found.times]
    if len(found.times) < count:
        lines.append("No more.")
    reading = found.reading[0].upper() + found.reading[1:]
    report(found.times, lambda: "\n".join([f"{text.styled(reading, bold=True)}", *lines]))


def period_options(command: Command) -> Command:
    last = click.option(
        "--to", "last", metavar="DATE", help="The last day.  [default: a week in all]"
    )
    first = click.option("--from", "first", metavar="DATE", help="The first day.  [default: today]")
    return first(last(command))


def period(first: str | None, last: str | None) -> tuple[date, date]:
    begin = parse_date(first) if first else date.today()
    return begin, parse_date(last) if last else begin + min(timedelta(days=6), date.max - begin)


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(), metavar="[PATH]...")
@period_options
@click.option("--job", shell_complete=complete_job, help="Only this job.")
@click.option("--grid", is_flag=True, help="Draw it as a calendar.")
@click.option(
    "--against",
    type=click.Choice(["live"]),
    help="Show what applying the files would change. The exit status is 1 if anything would.",
)
@env_option
@reporting
def plan(
    paths: tuple[str, ...],
    first: str | None,
    last: str | None,
    job: str | None,
    grid: bool,
    against: str | None,
    env: str | None,
) -> int:
    """Every firing of a period, and why any will not run.

    It reads the files, or else the live site.
    """
    begin, end = period(first, last)
    if against and (not paths or job or grid):
        raise click.UsageError("--against needs PATH, and goes with neither --job nor --grid.")
    if against:
        changed = client().compare(begin, end, *paths, env=env)
        warn(changed.warnings)
        report(changed, lambda: plan_text.differences(changed))
        return int(bool(changed.firings or changed.deadlines))
    found = client().plan(begin, end, *paths, job=job, env=env)
    warn(found.warnings)
    firings = found.firings
    report(
        firings, lambda: plan_text.grid(firings, begin, end) if grid else plan_text.listing(firings)
    )
    return 0
