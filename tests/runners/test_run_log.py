"""`ctx.log` has a short way for plain lines. It must write what any logger would."""

import io
import logging
import re

import pytest

from rota.runners.run_log import RunLog

CALLS = [
    "log.info('a %s of %d%%', 'line', 5); log.warning('100%'); log.debug('unseen')",
    "log.info('%(a)s', {'a': 1}); log.info('%s', {}); log.error(KeyError('k')); log.log(25, 'x')",
    "log.info('%d', 'not a number'); log.info('after')",
    "log.error('why', exc_info=ValueError('no')); log.info('x', extra={'y': 1})",
    "log.addFilter(lambda record: 'b' in record.msg); log.info('a'); log.info('b')",
    "log.handlers[0].setLevel('ERROR'); log.info('a'); log.error('b')",
    "log.handlers[0].setFormatter(Formatter('%(funcName)s %(lineno)d')); log.info('a')",
    "log.addHandler(StreamHandler(log.handlers[0].stream)); log.info('twice')",
    "log.disabled = True; log.error('a'); log.disabled = False; log.error('b')",
]


@pytest.mark.parametrize("calls", CALLS)
def test_it_writes_what_the_standard_logger_writes(calls):
    ours, theirs = io.StringIO(), io.StringIO()
    log, standard = RunLog(ours, "info"), logging.Logger("job", "INFO")
    standard.addHandler(logging.StreamHandler(theirs))
    standard.handlers[0].setFormatter(log.handlers[0].formatter)
    for each in (log, standard):
        exec(calls, vars(logging) | {"log": each})
    written, expected = (re.sub(r"\d\d:\d\d:\d\d", "T", each.getvalue()) for each in (ours, theirs))
    assert written == expected != ""


def test_a_change_of_level_takes_effect_at_once():
    log = RunLog(written := io.StringIO(), "info")
    log.debug("unseen")
    log.setLevel("DEBUG")
    log.debug("seen")
    assert written.getvalue().split()[1:] == ["DEBUG", "seen"]
