"""The real engine and store on several nodes, in virtual time, with faults drawn from one seed."""

import heapq
import itertools
import random
from collections import Counter
from contextlib import contextmanager, suppress
from types import SimpleNamespace

from rota import DatabaseError
from rota.client import Client
from rota.engine.engine import Engine
from rota.engine.settings import Settings
from rota.operations.session import Session
from rota.store.database import Database

from faults import checker, load
from faults.editing import Editor
from faults.evidence import Evidence, Trace
from faults.operating import Operator
from faults.simulated_runner import SimulatedRunner
from faults.steering import Steerer
from support.virtual import START, instant

LEASE = 5.0
STORM = 14.0  # how long work and faults keep coming
CALM = 300.0  # and how long the site then has to come to rest
FAULTS = {
    "before begin": ["crash", "stall", "stall", "cut off", "outage", "clock jump"],
    "before commit": ["crash", "error", "slow commit"],
    "after commit": ["crash", "stall", "lost reply", "lost reply", "lost reply and cut off"],
}


class Crash(BaseException):
    pass


class Line:
    """One party's way to the database, on which each boundary of a transaction may go wrong."""

    def __init__(self, world, is_node):
        self._world, self._is_node, self.cut_until = world, is_node, 0.0
        real = world.database.dialect
        self.dialect = SimpleNamespace(
            proved_dead=world.proved_dead, is_remote=real.is_remote, errors=real.errors
        )

    def __getattr__(self, name):
        return getattr(self._world.database, name)

    @contextmanager
    def write(self, *args):
        world = self._begin()
        with world.database.write(*args) as tx:
            yield tx
            written = world.elapsed, tx.rows("SELECT id, beat, state FROM nodes")
            self._boundary("before commit")
        world.note_nodes(*written)
        for node in world.nodes if tx.hint else ():
            if node.line is not self and world.chance.random() < 0.7:  # hints get lost
                node.ring()
        self._boundary("after commit")

    @contextmanager
    def glance(self, *args):
        world = self._begin()
        with world.database.glance(*args) as tx:
            yield tx
        with world.database.read() as tx:
            world.note_nodes(world.elapsed, tx.rows("SELECT id, beat, state FROM nodes"))
        self._boundary("after commit")

    def _begin(self):
        world = self._world
        self._boundary("before begin")
        if world.elapsed < max(self.cut_until, world.down_until):
            raise DatabaseError("no connection")
        world.elapsed += 1e-5  # no two transactions share an instant
        return world

    def _boundary(self, where):
        world, chance = self._world, self._world.chance
        if not world.is_stormy or chance.random() >= world.rate:
            return
        fault = chance.choice(FAULTS[where])
        if fault not in world.kinds or (not self._is_node and fault in ("crash", "stall")):
            return
        seconds = LEASE * chance.choice([0.1, 0.4, 0.9, 1.3, 2.2]) * chance.uniform(0.8, 1.2)
        world.faults[f"{fault} {where}"] += 1
        if fault == "crash":
            raise Crash
        if fault == "stall":
            world.run_until(world.elapsed + seconds)
        elif fault == "slow commit":
            world.run_until(world.elapsed + seconds / 4, locked=True)
        elif fault == "clock jump":
            world.offset += chance.choice([-7, 9, 70])
        elif fault == "outage":
            world.down_until = world.elapsed + seconds
        elif fault.endswith("cut off"):
            self.cut_until = world.elapsed + seconds
        world.disturbed = max(world.disturbed, world.elapsed, world.down_until, self.cut_until)
        if fault == "error" or fault.startswith("lost reply"):
            raise DatabaseError("the line went dead")


class Node:
    """The loop of `rota.Node`, with a supervisor that starts another after a crash."""

    def __init__(self, world):
        self._world, self.line, self.due = world, Line(world, True), world.elapsed
        origin = world.chance.uniform(0, 1e4)  # machines share no monotonic clock
        settings = Settings(
            load.SLOTS,
            lease=LEASE,
            monotonic=lambda: origin + world.elapsed,
            has_died=lambda node: world.proved_dead(node.id),
        )
        self.engine = Engine(self.line, settings)
        self.runner = SimulatedRunner(world, load.SLOTS, self.ring)
        self.engine.runner = SimpleNamespace(
            **{n: getattr(self.runner, n) for n in ("free_slots", "start", "stop", "reply")},
            collect=self.runner.collect,
            renew=lambda until: self.runner.renew(until - origin),
        )
        self.is_stepping = False

    def ring(self):
        self.due = min(self.due, self._world.elapsed + self._world.chance.uniform(0.001, 0.2))

    def step(self):
        world = self._world
        self.is_stepping, self.due = True, float("inf")
        try:
            delay = self.engine.step() if self.engine.node else self.engine.register() * 0
        except DatabaseError:
            delay = world.chance.uniform(0.02, 1)
        except Crash:
            self.runner.die()
            world.nodes.remove(self)
            world.crashed[self.engine.node] = world.elapsed
            world.after(world.chance.uniform(0, LEASE), world.add_node)
            return
        self.is_stepping, self.due = False, min(self.due, world.elapsed + delay + 0.001)


class World:
    def __init__(self, url, seed):
        """The site has the load installed, at the instant START."""
        self.chance = chance = random.Random(seed)
        self.elapsed = self.offset = self.down_until = self.disturbed = 0.0
        self.database = Database(url, self.now)
        # A seed that leaves some kinds out goes deeper with the others.
        kinds = sorted({kind for each in FAULTS.values() for kind in each})
        self.kinds = chance.sample(kinds, chance.randint(2, len(kinds)))
        self.rate = chance.choice([0.03, 0.08, 0.2])
        self._has_file_locks = chance.random() < 0.25
        self.faults, self.crashed, self.trace = Counter(), {}, Trace()
        self.nodes, self._timers, self._order = [], [], itertools.count()
        self._actions, self._beats, self._lost = [], {}, {}
        client = Client(Session(Line(self, False), "ann"))
        self.operator = Operator(client, chance, self._is_over, load.SIMULATED_SUBMITTED)
        self.editor = Editor(client, chance, self.operator, self.now)
        self.steerer = Steerer(client, chance)

    @property
    def is_stormy(self):
        return self.elapsed <= STORM

    def now(self):
        return instant(START) + self.offset + self.elapsed

    def proved_dead(self, node):
        return self._has_file_locks and node in self.crashed

    def add_node(self):
        self.nodes.append(Node(self))
        self.disturbed = max(self.disturbed, self.elapsed)

    def note_nodes(self, when, rows):
        for node, beat, state in rows:
            if self._beats.get(node, (None,))[0] != beat:
                self._beats[node] = beat, when
            if state == "lost":
                self._lost.setdefault(node, when)

    def after(self, seconds, action, *args):
        heapq.heappush(self._timers, (self.elapsed + seconds, next(self._order), action, args))

    def run_until(self, end, locked=False):
        """A stall calls this from within a step. While `locked`, only jobs go on."""
        while True:
            free = [] if locked else [node for node in self.nodes if not node.is_stepping]
            node = min(free, key=lambda each: each.due, default=None)
            timer = self._timers[0][0] if self._timers else float("inf")
            action = self._actions[0][0] if self._actions and not locked else float("inf")
            soonest = min(timer, action, node.due if node else end, end)
            self.elapsed = max(self.elapsed, soonest)
            if timer <= self.elapsed:
                _, _, action, args = heapq.heappop(self._timers)
                action(*args)
            elif soonest == end:
                return
            elif soonest == action:
                with suppress(DatabaseError):
                    self._actions.pop(0)[1]()
            else:
                node.step()

    def play(self):
        """The violations that this seed leads to."""
        chance, operator, editor = self.chance, self.operator, self.editor
        for _ in range(chance.randint(2, 3)):
            self.add_node()
        acts = [operator.submit] * 16 + [lambda: operator.submit_quick(12)] * 3
        acts += [operator.repair] * 3 + [operator.kill_one] * 2
        acts += [editor.apply_an_edition, editor.change_a_rule, editor.edit_the_freeze] * 2
        acts += [editor.change_a_description, *self.steerer.acts()]
        self._actions = sorted(
            ((chance.uniform(0, STORM * 0.8), act) for act in acts), key=lambda each: each[0]
        )
        try:
            self.run_until(STORM)
            self.run_until(max(self.elapsed, self.down_until, self.disturbed) + 0.01)
            operator.end_schedules()
            self.steerer.release_every_hold()
            end = self.elapsed + CALM
            while not self._is_at_rest() and self.elapsed < end:
                self.run_until(self.elapsed + 2)
            operator.follow()
            client = Client(Session(self.database, "ann"))
            self.seen = Evidence(client, self.trace, operator, editor.edits)
        finally:
            self.database.close()
        return [*checker.violations(self.seen, checker.SIMULATED_CHECKS), *self._lease_violations()]

    def _is_at_rest(self):
        if not self.operator.is_done() or any(w.state == "running" for w in self.trace.works):
            return False
        with self.database.read() as tx:
            return not tx.value("SELECT count(*) FROM outbox")

    def _lease_violations(self):
        """Only here is the true time known."""
        for node, when in self._lost.items():
            if (silent := when - self._beats[node][1]) < LEASE and not self.proved_dead(node):
                yield f"lease: node {node} was declared lost after {silent:.2f} s of silence"
        for node in self.crashed.keys() & self._beats.keys():
            if self._lost.get(node, self.elapsed) > self.disturbed + 2 * LEASE:
                yield f"lease: node {node} was not declared lost within two leases"

    def _is_over(self, run):
        if any(work.run == run and work.state == "running" for work in self.trace.works):
            return False
        return not any(node.runner.is_running(run) for node in self.nodes)
