"""The load's functions. Their side effect is lines appended to one file, in the order of time."""

import os
import random
import time


def _note(ctx, *words):
    with open("trace", "a", encoding="utf-8") as trace:
        trace.write(" ".join(map(str, [words[0], ctx.run_id, ctx.attempt, *words[1:]])) + "\n")


def _work(ctx, naps=0, code=0, action=None):
    _note(ctx, "begin", ctx.key, os.getpid())
    for _ in range(naps):
        time.sleep(0.02)
        _note(ctx, "alive")
    if action:
        action()
    ctx.return_code = code
    ctx.set_output("attempt", ctx.attempt)
    _note(ctx, "end", code)


def quick(ctx, n: int = 0):
    _work(ctx)


def flaky(ctx, n: int = 0):
    chance = random.Random(f"{ctx.run_id} {ctx.attempt}")
    _work(ctx, chance.randrange(6), int(chance.random() < 0.25))


def slow(ctx, n: int = 0):
    _work(ctx, 150 if ctx.attempt == 1 and n % 3 == 0 else 10)


def tally(ctx, n: int = 0):
    def count(work):
        work.variables["tally"] = work.variables.get("tally", 0) + 1
        work.submit("quick", {"n": ctx.attempt})

    _work(ctx, action=lambda: (ctx.unit_of_work(count), ctx.wait_for_children()))
