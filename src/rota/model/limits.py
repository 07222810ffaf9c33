"""Limits that both the engine and the workers keep to."""

MAX_CALLS_AT_ONCE = 48  # of a node, to adapters, listeners and people
# Of an attempt's output, both streams together, this much of the start and of the end is kept.
LOG_HEAD = 8 * 2**20
LOG_TAIL = 2 * 2**20
MAX_VALUES_BYTES = 16 * 2**20  # a run's parameters, or its outputs, as JSON
MAX_VALUES_DEPTH = 64
MAX_ARTIFACT_BYTES = 100 * 2**20  # of one attempt
MAX_ARTIFACTS = 1000
ARTIFACT_CHUNK = 2**20
KILL_GRACE = 5.0  # the seconds that a job has between TERM and KILL
MAX_STEP_BYTES = 500 * 2**20  # the parameters and filled expressions of all of a step's calls
MAX_ROWS = 100_000  # of a loop
MAX_SUBMITTED = 100_000  # in one request, or one unit of work
MAX_BACKFILL = 10_000  # runs
MAX_IN_BULK = 100_000  # runs that one action is taken on
MAX_NESTING = 50  # of runs
MAX_BELOW = 1_000_000  # the calls of a chain, with those of the chains that it calls
