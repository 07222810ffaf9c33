"""How imports grow with the number of jobs. Run it with `python -m bench.importing`."""

import io
import time
from functools import partial

from bench import old_estates
from rota.definitions.importers.controlm.controlm import import_controlm
from rota.definitions.importers.cron.crontab import import_crontab
from rota.definitions.importers.jil.jil import import_jil
from rota.definitions.importers.layout import lay_out
from rota.definitions.importers.source import read_source

JOBS_OF_A_SYSTEM = 20
controlm = partial(import_controlm, new_day="07:00", pools=old_estates.POOLS)


def crontab(systems):
    jobs = range(systems * JOBS_OF_A_SYSTEM)
    return ["".join(f"# Feed {n}\n{n % 60} {n % 24} * * * /srv/feed.sh {n}\n" for n in jobs)]


def one_box(systems):
    jobs = range(1, systems * JOBS_OF_A_SYSTEM)
    members = (
        f"insert_job: J{n} box_name: BOX command: x{f' condition: s(J{n - 1})' if n > 1 else ''}\n"
        for n in jobs
    )
    return [
        "insert_job: BOX job_type: BOX date_conditions: 1 start_times: 2:00\n" + "".join(members)
    ]


def one_folder(systems):
    members = (
        f'<JOB JOBNAME="J{n}" CMDLINE="x" DAYS="ALL"><OUTCOND NAME="{n + 1}" SIGN="+"/>'
        + (f'<INCOND NAME="{n}"/><OUTCOND NAME="{n}" SIGN="-"/></JOB>' if n else "</JOB>")
        for n in range(systems * JOBS_OF_A_SYSTEM)
    )
    return [f'<SMART_FOLDER FOLDER_ORDER_METHOD="SYSTEM">{"".join(members)}</SMART_FOLDER>']


CASES = {
    "Control-M XML": (controlm, old_estates.controlm_xml),
    "Control-M JSON": (controlm, old_estates.controlm_json),
    "XML, one folder": (controlm, one_folder),
    "JIL": (import_jil, old_estates.jil),
    "JIL, one box": (import_jil, one_box),
    "A crontab": (import_crontab, crontab),
}

if __name__ == "__main__":
    for name, (importer, make) in CASES.items():
        for systems in (20, 250, 2_500):
            files = [(f"{n}", io.BytesIO(text.encode())) for n, text in enumerate(make(systems))]
            began = time.process_time()
            source = read_source(files)
            summary = lay_out(importer(source, "UTC"), source, "batch").summary
            took, share = time.process_time() - began, summary.active / summary.jobs
            print(f"{name:<16}{summary.jobs:>7,} jobs {took:6.1f} s {share:6.1%} active")
