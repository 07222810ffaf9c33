"""What can be wrong with a schedule beyond the types of its keys."""

from collections.abc import Iterator

from rota.definitions.job_checks import Names, argument_faults, template_faults
from rota.definitions.known import Known
from rota.definitions.validation import Fault
from rota.errors import InvalidError
from rota.model.schedules import Schedule
from rota.timing.rules import check_rule
from rota.timing.zones import zone


def schedule_faults(schedule: Schedule, known: Known, now: float) -> Iterator[Fault]:
    yield from known.require("job", schedule.job, ("job",))
    yield from template_faults(schedule.params, Names([]), ("params",))
    if job := known.job(schedule.job):
        yield from argument_faults(schedule.job, job, schedule.params, ("params",))
    if not schedule.when:
        yield Fault((), 'it never fires. Say when, as in when: "0 6 * * *".')
    for number, text in enumerate(schedule.when):
        try:
            check_rule(text, zone(schedule.timezone), now)
        except InvalidError as error:
            yield Fault(("when", number), str(error))
