"""Each built-in adapter under real nodes, one of which dies just after its start took effect."""

import json
from contextlib import nullcontext

import pytest

from support import kubernetes, slurm
from support.http_service import HttpService
from support.real import until
from support.sshd import Sshd

ADAPTERS = """
    import os, time
    from rota.adapters.finding import BUILT_IN, find_adapter

    def stalling(name):
        class Stalling(find_adapter(name)):
            def start(self, run):
                super().start(run)
                with open("starts", "a") as file:
                    print("start", file=file)
                time.sleep(600)
        return Stalling

    globals().update({name: stalling(name) for name in BUILT_IN})
"""
SERVERS = {
    "command": nullcontext,
    "http": HttpService,
    "ssh": Sshd,
    "slurm": slurm.Cluster,
    "kubernetes": kubernetes.Cluster,
}
TEXT = "a b; $(touch owned) '\"&=?#"


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in SERVERS]
)
def test_a_node_killed_before_the_handle_is_stored_starts_nothing_twice(real, name):
    trace = real.folder / "trace"
    work = ["sh", "-c", f'printf "%s\\n" "$1" >> {trace}', "sh", "${{ params.text }}"]
    with SERVERS[name]() as server:
        options = {
            "command": {"start": work, "find": "test ! -e trace || echo H", "poll": "true"},
            "http": {"json": {"outcome": "done"}},
            "kubernetes": {"image": "tools:1", "command": work},
        }.get(name, {"command": work})
        options |= {"adapter": f"tasks:{name}", "poll_every": "200ms"}
        job = {"external": getattr(server, "options", {}) | options, "params": {"text": "string"}}
        job["env"] = {"no_proxy": "*"} | (server.env if name == "slurm" else {})
        real.define(json.dumps({"jobs": {"x": job}}), ADAPTERS)
        node = real.serve()
        run = real.start("x", {"text": TEXT})
        until(lambda: real.trace("starts"))
        node.kill()
        real.node()
        ended = real.client.wait(run, 90)
        assert (ended.status, ended.external.starts) == ("succeeded", 1), ended.message
        assert len(server.jobs) == 1 if name == "http" else real.trace() == [TEXT]
        real.nodes.pop().stop()


def test_a_hanging_adapter_delays_no_other_run_and_values_stay_text_in_a_url(real):
    real.define(
        """
        jobs:
          hangs: {external: {adapter: command, start: echo in >> trace; sleep 600}}
          plain: {run: "true"}
          url:
            params: {text: string}
            external: {adapter: "tasks:Echo", auto_finish: true, url: "h://x/${{ params.text }}"}
        """,
        """
        import rota
        class Echo(rota.Adapter):
            urls = ("url",)
            def start(self, run):
                print("starting")
                return run.options["url"]
        """,
    )
    real.node(slots=1)
    real.client.submit_many("hangs", [{}] * 60)
    until(real.trace)
    run = real.run("url", {"text": "a/b?c d"})
    assert (run.external.handle, real.log(run)) == ("h://x/a%2Fb%3Fc%20d", "starting\n")
    assert "would change the path" in real.run("url", {"text": ".."}).message
    assert real.run("plain").status == "succeeded"
    assert real.client.count(job="hangs", status="waiting") == 60
