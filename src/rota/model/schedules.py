"""Schedules: standing orders to run a job."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from rota.model.listeners import Listener
from rota.model.run_state import Overrides
from rota.model.spec import (
    AnyCase,
    Count,
    Duration,
    Keep,
    LogLevel,
    Moment,
    Name,
    OneOrMore,
    Spec,
    Text,
    Value,
    Zone,
)
from rota.model.triggers import Condition, parse_condition
from rota.model.values import ParamName
from rota.timing.moments import parse_moment
from rota.timing.offsets import has_offset
from rota.timing.rules import follows_calendar
from rota.timing.zones import zone

MAX_RULES = 500


class Range(Spec):
    """With its start and without its end."""

    from_: Moment = Field(alias="from")
    to: Moment


class Schedule(Spec):
    job: Name
    when: Annotated[OneOrMore[Text], Field(max_length=MAX_RULES)] = ()
    trigger: Text | None = None
    each_file: Text | None = None
    param: ParamName | None = None
    stable: Duration = 5.0
    existing: AnyCase[Literal["take", "ignore"]] | None = None
    description: Text = ""
    timezone: Zone = "UTC"
    params: dict[str, Value] = Field(default_factory=dict)
    paused: bool = False
    start: Moment | None = None
    end: Moment | None = None
    count: Annotated[int, Field(ge=1, le=10**9)] | None = None
    date_offset: Annotated[int, Field(ge=-366, le=366)] = 0
    calendar: Name | None = None
    on_holiday: AnyCase[Literal["skip", "run", "next", "previous"]] = "skip"
    except_: OneOrMore[Range] = Field(default=(), alias="except")
    overlap: AnyCase[Literal["skip", "queue", "allow"]] | None = None
    missed: AnyCase[Literal["latest", "all", "skip"]] | None = None
    too_late: Duration | None = None
    retries: Count | None = None
    retry_delay: Duration | None = None
    keep: Keep | None = None
    log_level: LogLevel | None = None
    listeners: OneOrMore[Listener] = ()

    @cached_property
    def is_business(self) -> bool:
        """Such a schedule drops no date, unless it is told to."""
        return self.calendar is not None or any(map(follows_calendar, self.when))

    @cached_property
    def holiday_rules(self) -> tuple[str, ...]:
        """The rules that `on_holiday` applies to. The others have chosen their days already.

        One that speaks of business days always has. One that is offset by plain days has, unless
        `on_holiday` is written out.
        """
        is_written = "on_holiday" in self.model_fields_set
        return tuple(
            text
            for text in self.when
            if not follows_calendar(text) and (is_written or not has_offset(text))
        )

    @property
    def follows(self) -> bool:
        """With no rule, trigger or files, it fires for a date when its job's `after` is met."""
        return not self.when and self.trigger is None and self.each_file is None

    @property
    def moves(self) -> bool:
        """Whether a firing on a closed day goes to another."""
        return self.on_holiday in ("next", "previous")

    @property
    def timing(self) -> object:
        """All that decides the instants at which it fires."""
        moves = self.moves and (self.on_holiday, self.date_offset)
        return self.when, self.timezone, self.start, self.end, self.count, self.calendar, moves

    @property
    def on_overlap(self) -> str:
        queues = self.is_business or self.follows or self.each_file
        return self.overlap or ("queue" if queues else "skip")

    @property
    def on_missed(self) -> str:
        return self.missed or ("all" if self.is_business else "latest")

    @cached_property
    def overrides(self) -> Overrides | None:
        """The keys of its job that it sets otherwise."""
        found = Overrides(self.retries, self.retry_delay, self.keep, self.log_level)
        return None if found == Overrides() else found

    @property
    def condition(self) -> Condition | None:
        return None if self.trigger is None else parse_condition(self.trigger)

    @cached_property
    def filters(self) -> list[tuple[float, float]]:
        return [(self.instant(each.from_), self.instant(each.to)) for each in self.except_]

    def instant(self, moment: str) -> float:
        return parse_moment(moment, zone(self.timezone)).timestamp()
