"""A guardian that is overtaken by its worker, at the moment that the argument names.

It runs as a script, since a guardian owns its process's signals. It prints each run's log.
"""

import os
import sys
from pathlib import Path

from rota.model.attempts import Attempt, Body, LogChunk, Outcome
from rota.runners.environment import Launch
from rota.runners.loop import Loop
from rota.runners.pool import Pool
from rota.runners.sentinel import Sentinel


def job(n, dies):
    if n == 1:
        Path("go").read_text()
        return
    print("said by", n, flush=True)
    Path("printed").write_text("")
    if dies:
        os._exit(1)


def let_the_worker_go_on():
    if Path("go").exists():
        Path("go").write_text("")
        Path("printed").read_text()
        Path("go").unlink()


def while_taking_back(worker):
    let_the_worker_go_on()
    worker._take_back()
    worker.on_output(next(iter(worker.pipes)))


def before_reaping(worker):
    let_the_worker_go_on()
    status = os.waitpid(worker.pid, 0)[1]
    worker.loop.children.pop(worker.pid)(os.waitstatus_to_exitcode(status))


def main(moment):
    for name in ("go", "printed"):
        os.mkfifo(name)
    empty = dict.fromkeys(Body._fields) | {"param_types": {}, "generation": 0, "system_id": ""}
    own = {"call": "out_of_turn:job", "folder": sys.path[0], "cwd": ".", "log_level": "info"}
    launch = Launch(Body(**empty | own), {}, (), None)
    params = '{"n": %d, "dies": %d}'
    attempts = [
        Attempt(n, 1, "key", "2027-01-04", params % (n, moment is before_reaping), launch.body)
        for n in (1, 2)
    ]
    loop, workers = Loop(Sentinel(())), set()
    Pool(loop, workers, 1).start([(each, launch) for each in attempts])
    moment(*workers)
    while sum(isinstance(each, Outcome) for each in loop.reports) < 2:
        loop.turn()
    for each in loop.reports:
        if isinstance(each, LogChunk):
            print(f"{each.run}: {each.data.decode()}", end="")


if __name__ == "__main__":
    main(globals()[sys.argv[1]])
