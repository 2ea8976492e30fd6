"""OpenSSH's own server on loopback, with keys and settings that belong to one test."""

import getpass
import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from support.needs import require_program
from support.server_relay import LOOPBACK, reserve_port
from support.shell import eventually, sh, write


class Sshd:
    def __init__(self, folder):
        self.folder = folder
        with reserve_port() as reserved:
            self.port = reserved.getsockname()[1]
        self.command = f"ssh -F {folder}/client"
        """For `core.sshCommand`."""
        folder.mkdir()
        for name in ("host", "user", "stranger"):
            sh("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name)
        self.configure_client()

    def url(self, path):
        return f"ssh://{getpass.getuser()}@{LOOPBACK}:{self.port}{path}"

    def configure_client(self, *lines, key="user", host_key="host"):
        known = host_key and (self.folder / f"{host_key}.pub").read_text()
        settings = (
            f"IdentityFile {self.folder / key}",
            "IdentitiesOnly yes",
            "IdentityAgent none",
            f"UserKnownHostsFile {self.folder}/known",
            "GlobalKnownHostsFile none",
        )
        hosts = f"[{LOOPBACK}]:{self.port} {known}" if known else ""
        write(self.folder, {"known": hosts, "client": "\n".join([*lines, *settings])})

    @contextmanager
    def running(self):
        program = require_program("/usr/sbin/sshd")
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # as its service would
        settings = (
            f"ListenAddress {LOOPBACK}:{self.port}",
            f"HostKey {self.folder}/host",
            f"AuthorizedKeysFile {self.folder}/user.pub",
            f"SetEnv HOME={self.folder}",
            "AuthenticationMethods publickey",
            "PermitUserRC no",
            "StrictModes no",
            "PidFile none",
        )
        write(self.folder, {"server": "\n".join(settings)})
        argv = [program, "-D", "-f", self.folder / "server", "-E", self.folder / "log"]
        with subprocess.Popen(argv) as server:
            try:
                eventually(self._answers)
                yield self
            finally:
                server.terminate()

    def _answers(self):
        with suppress(OSError), socket.create_connection((LOOPBACK, self.port)) as connection:
            return connection.recv(4) == b"SSH-"
        return False
