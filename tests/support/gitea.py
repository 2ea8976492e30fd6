"""A real Gitea on loopback, and the real `tea`."""

import fcntl
import json
import os
import pwd
import re
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from support.forge import USERS, Pull
from support.needs import require_program
from support.shell import eventually, sh, write

_SETTINGS = """\
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    """Its lists have two items a page, so that a few requests fill more than one."""

    program = "tea"
    draft_prefix = "WIP: "

    def __init__(self, site, tokens):
        self.site, self.tokens = site, tokens

    def url(self, path):
        return f"http://{self.site}/{path}.git"

    def log_in(self, user, token=None):
        """For both tea and git, in place of whoever was logged in."""
        settings = Path.home() / ".config/tea/config.yml"
        settings.unlink(missing_ok=True)
        own = self.tokens[user]
        sh("tea", "login", "add", "--name=work", f"--url=http://{self.site}", f"--token={own}")
        settings.write_text(settings.read_text().replace(own, token or own))
        self.log_git_in(user)

    def log_git_in(self, user):
        write(Path.home(), {".git-credentials": f"http://{user}:{self.tokens[user]}@{self.site}\n"})
        sh("git", "config", "--global", "credential.helper", "store")

    def api(self, method, endpoint, user="ann", **fields):
        request = Request(
            f"http://{self.site}/api/v1/{endpoint}",
            method=method,
            data=json.dumps(fields).encode() if fields else None,
            headers={
                "Authorization": f"token {self.tokens[user]}",
                "Content-Type": "application/json",
            },
        )
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            return json.loads(response.read() or "null")

    def make_repository(self):
        name = f"app-{uuid.uuid4().hex[:8]}"
        made = self.api("POST", "user/repos", name=name, auto_init=True, default_branch="main")
        return made["full_name"]

    def fork(self, path, user):
        return self.api("POST", f"repos/{path}/forks", user, name="fork-" + path[4:])["full_name"]

    def delete(self, path):
        self.api("DELETE", f"repos/{path}", _owner(path))

    def add_branch(self, path, branch):
        self.api("POST", f"repos/{path}/branches", _owner(path), new_branch_name=branch)

    def open(self, path, source, branch):
        head = f"{_owner(source)}:{branch}"
        fields = {"head": head, "base": "main", "title": "By hand"}
        return self.api("POST", f"repos/{path}/pulls", _owner(source), **fields)["html_url"]

    def edit(self, path, number, **fields):
        self.api("PATCH", f"repos/{path}/pulls/{number}", **fields)

    def pulls(self, path):
        found, page = [], 1
        while items := self.api("GET", f"repos/{path}/pulls?state=all&page={page}"):
            found, page = found + items, page + 1
        return [
            Pull(
                url=pull["html_url"],
                source=pull["head"]["repo"]["full_name"],
                branch=pull["head"]["label"],
                base=pull["base"]["ref"],
                title=pull["title"],
                body=pull["body"],
                is_draft=pull["draft"],
                state="merged" if pull["merged"] else pull["state"],
            )
            for pull in sorted(found, key=lambda pull: pull["number"])
        ]

    def squash(self, path, number):
        """Mark it ready, merge it as one commit and delete its branch, as a reviewer would."""
        endpoint = f"repos/{path}/pulls/{number}"
        self.edit(path, number, title=self.api("GET", endpoint)["title"].removeprefix("WIP: "))

        def merge():
            fields = {"Do": "squash", "delete_branch_after_merge": True}
            return self.api("POST", f"{endpoint}/merge", **fields)

        # Gitea checks a request in the background after each push, and refuses until then.
        eventually(lambda: _succeeds(merge))


@contextmanager
def shared_server(folder):
    """One server for all the workers of a test run. The one that starts it outwaits the others."""
    note = folder / "gitea.json"
    with ExitStack() as stack:
        start, users = (stack.enter_context(open(f"{note}.{n}", "w")) for n in ("start", "users"))
        fcntl.flock(start, fcntl.LOCK_EX)
        fcntl.flock(users, fcntl.LOCK_SH)
        if is_ours := not note.exists():
            note.write_text(json.dumps(vars(stack.enter_context(_server()))))
        fcntl.flock(start, fcntl.LOCK_UN)
        yield Gitea(**json.loads(note.read_text()))
        if is_ours:
            fcntl.flock(users, fcntl.LOCK_EX)
            note.unlink()


@contextmanager
def _server():
    program = require_program("gitea")
    # Gitea refuses to run as root, and no other user can enter pytest's folders.
    is_root = os.geteuid() == 0
    account = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory(prefix="gitea-") as name, socket.socket() as probe:
        folder = Path(name)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        write(folder, {"app.ini": _SETTINGS.format(user=account.pw_name, port=port)})
        command = [program, "--work-path", name, "--config", f"{name}/app.ini"]
        env = {"PATH": os.environ["PATH"], "HOME": name, "USER": account.pw_name}
        options = {"cwd": name, "env": env}
        if is_root:
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for path in (folder, folder / "app.ini"):
                os.chown(path, account.pw_uid, account.pw_gid)
        sh(*command, "migrate", **options)
        gitea = Gitea(f"127.0.0.1:{port}", {u: _add_user(command, u, options) for u in USERS})
        probe.close()
        log = folder / "log.txt"
        with log.open("w") as output:
            server = subprocess.Popen([*command, "web"], stdout=output, stderr=output, **options)

        def is_up():
            assert server.poll() is None, log.read_text()
            return _succeeds(lambda: gitea.api("GET", "version"))

        try:
            eventually(is_up)
            yield gitea
        finally:
            server.terminate()
            server.wait()


def _add_user(command, user, options):
    said = sh(
        *(*command, "admin", "user", "create", f"--username={user}", "--random-password"),
        *(f"--email={user}@example.invalid", "--must-change-password=false"),
        *("--access-token", "--access-token-scopes=all"),
        **options,
    )
    return re.search(r"\b[0-9a-f]{40}\b", said)[0]


def _owner(path):
    return path.partition("/")[0]


def _succeeds(call):
    try:
        call()
    except OSError:
        return False
    return True
