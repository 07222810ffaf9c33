"""`after`: the results of other jobs that some work needs before it starts."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, PlainValidator, model_validator

from rota.errors import InvalidError
from rota.model.spec import AnyCase, OneOrMore, Spec, check_name, lower
from rota.model.statuses import Wanted

MAX_DATES_BACK = 100


def _check_subject(name: str) -> str:
    job, colon, ending = name.partition(":")
    if colon:
        raise InvalidError(
            f"name the job, not its signal: {{job: {job:.60}, status: {ending:.60}}}"
        )
    if name.count("/") > 2:
        raise InvalidError(f"write JOB, CHAIN/STEP or CHAIN/STEP/CALL, not {name!r:.100}")
    return "/".join(map(check_name, name.split("/")))


def _dates_back(value: Any) -> int:
    if lower(value) == "previous":
        return -1
    if str(value) not in map(str, range(-MAX_DATES_BACK, 1)):
        raise InvalidError(
            f"expected previous, or a number from -1 to -{MAX_DATES_BACK} for that many of the "
            f"job's dates back, not {value!r:.60}"
        )
    return int(value)


class After(Spec):
    job: Annotated[str, AfterValidator(_check_subject)] = ""
    date: Annotated[int, PlainValidator(_dates_back, json_schema_input_type=int | str)] = 0
    dates: AnyCase[Literal["week", "month", "quarter", "year"]] | None = None
    if_due: bool = False
    status: AnyCase[Wanted] = "succeeded"
    any: OneOrMore["After"] = ()

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"job": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_subject(self) -> "After":
        if not self.job and not self.any:
            raise InvalidError("give a job, or any: with a list of them")
        if self.any and self.model_fields_set != {"any"}:
            raise InvalidError("any stands alone; put other keys on the entries in it")
        if any(each.any or each.if_due for each in self.any):
            raise InvalidError("an entry of any cannot have any or if_due")
        if self.date and self.dates:
            raise InvalidError("give date for one earlier date, or dates for a period, not both")
        return self

    @property
    def top_job(self) -> str:
        """The job, or the chain of which it names a part."""
        return job_of(self.job)

    @property
    def is_required(self) -> bool:
        """Whether it asks for a result of the same date, on every date."""
        if self.any:
            return all(each.is_required for each in self.any)
        return not (self.date or self.dates or self.if_due)


def job_of(name: str) -> str:
    return name.partition("/")[0]


def leaves(entries: Iterable[After]) -> Iterator[After]:
    """Each entry that names a job, including those within an `any`."""
    for entry in entries:
        yield from entry.any or (entry,)
