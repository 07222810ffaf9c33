"""A throwaway Slurm cluster of one node, on loopback."""

import getpass
import ipaddress
import os
import socket
import subprocess

from support.daemons import Service
from support.postgres import find_program, free_port

_ADVICE = "apt install slurmctld slurmd slurm-client munge"
_CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/completions
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge={min_job_age}
KillWait=2
ReturnToService=2
NodeName=n1 NodeHostname={host} NodeAddr={address} CPUs=8 RealMemory=1000
PartitionName=main Nodes=n1 Default=YES State=UP
"""


def _place():
    """Slurm listens where the host's name leads. Unless that is loopback, it is given another."""
    name = socket.gethostname()
    try:
        address = socket.gethostbyname(name)
        if ipaddress.ip_address(address).is_loopback:
            return name.partition(".")[0], address, []
    except socket.gaierror:
        pass
    renamed = ["unshare", "--uts", "sh", "-ec", 'hostname localhost; exec "$@"', "sh"]
    return "localhost", "127.0.0.1", renamed


class Cluster(Service):
    """A job needs `env` as its own, and `options` among the `slurm` adapter's."""

    def __init__(self, min_job_age=300):
        self.min_job_age = min_job_age

    def start(self):
        find_program("sbatch", _ADVICE)
        mungekey, munged, slurmctld, slurmd = (
            find_program(name, _ADVICE, "/usr/sbin")
            for name in ("mungekey", "munged", "slurmctld", "slurmd")
        )
        folder, (host, address, prefix) = self.folder, _place()
        folder.chmod(0o755)
        for name in ("state", "spool"):
            (folder / name).mkdir()
        self.runs = folder / "runs"
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}
        self.options = {"state_directory": str(self.runs)}
        (folder / "slurm.conf").write_text(
            _CONFIGURATION.format(
                host=host,
                address=address,
                folder=folder,
                user=getpass.getuser(),
                controller_port=free_port(),
                node_port=free_port(),
                min_job_age=self.min_job_age,
            )
        )
        subprocess.run([mungekey, "--create", f"--keyfile={folder}/munge.key"], check=True)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.spawn("munged", munged, "-F", "--force", f"--socket={folder}/munge.sock", *files)
        self.await_ready((folder / "munge.sock").exists)
        env = os.environ | self.env
        # Ended gently, since each has a helper process to stop.
        for name, *command in (("slurmctld", slurmctld), ("slurmd", slurmd, "-N", "n1")):
            daemon = self.spawn(name, *prefix, *command, "-D", env=env)
            self.stack.callback(daemon.wait, 30)
            self.stack.callback(daemon.terminate)
        self.await_ready(lambda: self.ask("sinfo", "-ho", "%T", check=False) == "idle")
        self.stack.callback(self._cancel_all)

    def ask(self, *command, check=True):
        env = os.environ | self.env
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=check)
        return done.stdout.strip()

    def jobs(self, key, form="%T"):
        """A field of each job for a run's key."""
        return self.ask("squeue", "-h", "-t", "all", "-n", f"rota-{key}", "-o", form).split()

    def _cancel_all(self):
        self.ask("scancel", "--partition=main")
        self.await_ready(lambda: not self.ask("squeue", "-h"))
