"""A throwaway OpenSSH server on loopback, which lets in the user who runs the tests."""

import getpass
import os
import subprocess

from support.daemons import Service
from support.postgres import find_program, free_port


def make_key(path):
    """Write a new private key, and return the public one."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


class Sshd(Service):
    """`options` are the `ssh` adapter's, all but `command`."""

    def start(self):
        program = find_program("sshd", "apt install openssh-server", "/usr/sbin")
        folder, self.port = self.folder, free_port()
        self.runs = folder / "runs"
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {make_key(folder / 'host')}")
        make_key(folder / "user")
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "AuthorizedKeysFile": folder / "user.pub",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "PidFile": "none",
            "StrictModes": "no",
            "KexAlgorithms": "curve25519-sha256",  # the quickest
            "SetEnv": f"HOME={folder}",  # in place of the user's own, with its start-up files
        }
        flags = [f"-o{name}={value}" for name, value in settings.items()]
        self.spawn("sshd", program, "-D", "-e", "-f", os.devnull, "-h", folder / "host", *flags)
        self.await_ready(lambda: "listening" in (folder / "sshd.log").read_text())
        self.options = {
            "host": "127.0.0.1",
            "port": str(self.port),
            "user": getpass.getuser(),
            "identity": str(folder / "user"),
            "known_hosts": str(folder / "known_hosts"),
            "config": os.devnull,
            "state_directory": str(self.runs),
        }
