"""A site whose engine runs on a clock of its own."""

from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from past.runner import SLOTS, PretendRunner
from rota.client import Client
from rota.engine.engine import Engine, Settings
from rota.operations.foresight.rehearsal.stage import Stage
from rota.operations.session import Session
from rota.store.database import Database


def zone_at_one_in_the_morning(instant):
    """The zone in which that instant is between 01:00 and 02:00. It has no summer time."""
    hours_behind = (datetime.fromtimestamp(instant, UTC).hour - 1 + 12) % 24 - 12
    return ZoneInfo(f"Etc/GMT{hours_behind:+d}")


class SparingEngine(Engine):
    """Looks at deadlines only when asked. Every five minutes, that would be most of the work."""

    forecasts = False

    def _duties(self, agenda):
        return super()._duties(agenda if self.forecasts else agenda._replace(next_deadline=None))


class Site:
    def __init__(self, path, days, end):
        """Its clock begins on the morning of the first of `days` business dates."""
        self.zone = zone_at_one_in_the_morning(end)
        self.tonight = datetime.fromtimestamp(end, self.zone).date() - timedelta(days=1)
        self.inbox = Path(f"{path}-inbox").absolute()
        self.stage = Stage(self.instant(self.date(days - 1), "07:00"))
        self._database = Database(path, lambda: self.stage.now)
        self._database.create()
        self._session = Session(self._database)
        self.inbox.mkdir(exist_ok=True)
        self.runner = PretendRunner(self.stage, self.client("runner"), self.zone)
        self._uptime = 0.0
        settings = Settings(
            SLOTS, prunes=False, has_folder=lambda _: True, monotonic=lambda: self._uptime
        )
        self._engine = SparingEngine(self._database, settings)
        self._engine.runner = self.runner
        self._engine.register()

    def client(self, actor):
        return Client(self._session.acting_as(actor, self._session.rights))

    def date(self, days_ago):
        return self.tonight - timedelta(days=days_ago)

    def instant(self, date, time_of_day):
        """A time before 07:00 is in that date's night, and so on the next day."""
        clock = time.fromisoformat(time_of_day)
        day = date + timedelta(days=1) if clock.hour < 7 else date
        return datetime.combine(day, clock, self.zone).timestamp()

    def at(self, date, time_of_day, action, *args):
        self.stage.at(self.instant(date, time_of_day), lambda: action(*args))

    def deliver(self, names):
        """Put files in the inbox, and give the engine the two looks that show them to be whole."""
        for name in names:
            (self.inbox / name).write_text("card,amount\n", encoding="utf-8")
        for _ in range(2):
            self._uptime += 10
            self._engine.step()

    def look_at_deadlines(self):
        self._engine.forecasts = True
        self._engine.step()
        self._engine.forecasts = False

    def play(self, until):
        while self._engine.step() == 0 or self.stage.now < until:
            self.stage.advance(min(self._engine.next_due, self.stage.next, until))

    def close(self):
        self._engine.leave()
        self._database.close()
