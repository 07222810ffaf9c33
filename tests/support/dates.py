"""Short ways to play a night on a virtual site."""

MON, TUE, WED, THU, FRI = (f"2027-01-0{day}" for day in range(4, 9))

NIGHT = """
    jobs:
      extract: {schedule: every business day at 22:00, run: x}
      load: {after: [extract], run: x, expect: 2h}
      report: {after: [load], run: x, expect: 1h, deadline: "06:00"}
"""


def play(site, *failing):
    """Run all that is ready to its end. Gives each as JOB@DD, in the order in which they ran."""
    ran = site.drive(lambda run: run.job in failing or name(run) in failing)
    return [name(run) for run in ran]


def play_until(site, moment, *failing):
    site.jump_to(moment)
    return play(site, *failing)


def name(run):
    return f"{run.job}@{run.date.day:02}"


def day(site, date):
    return {
        each.job: f"{each.status}/{each.reason}".removesuffix("/None")
        for each in site.client.day(date)
    }


def told(site, subject, date=None):
    why = site.client.why(subject, date)
    return "\n".join(f"{fact.text} [{fact.remedy}]" for fact in why.facts)


def notes(site, kind):
    return [event.note for event in site.client.events(types=kind)]


def trouble(site):
    return [name(run) for run in site.client.status().trouble]
