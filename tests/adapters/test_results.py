import pytest

from rota.adapters.command import Command
from rota.adapters.results import exited, relay_log
from rota.model.limits import MAX_VALUES_BYTES

from support.adapter_calls import Work


@pytest.mark.parametrize("data", [b"a=0\na=1\nb=x=y", b"\xef\xbb\xbfa=1\r\n\r\n b =x=y\r\n"])
def test_outputs_are_read_however_they_were_saved(data):
    assert exited(0, data).outputs == {"a": "1", "b": "x=y"}


def test_outputs_have_a_limit():
    result = exited(0, b"a=" + bytes(MAX_VALUES_BYTES))
    assert (result.ok, result.code) == (False, None) and "16 MB" in result.message


def test_no_part_of_a_line_is_shown_without_the_rest(capsys):
    run = Work(Command, {"start": "true"}).run
    log = b"one\ntwo secret\nthree secret\nfour"
    relay_log(run, log[:11], 0, ended=False)
    assert capsys.readouterr().out == "one\n"
    relay_log(run, log[11:], 11, ended=True)
    assert capsys.readouterr().out == "[11 bytes of the log are left out]\nthree secret\nfour"
    assert run.state == {"log_offset": len(log)}
