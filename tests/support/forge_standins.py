"""STAND-INS for GitHub's and GitLab's servers, for the real `gh` and `glab` to talk to.

They answer a few calls of the REST APIs from memory, and host no git repository. A test against
them is evidence about the client's side only.
"""

import json
import re
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from support.forge import USERS, Pull
from support.shell import sh, write


class Refusal(Exception):
    """A status and the JSON that goes with it."""


class StandIn:
    def __init__(self, site):
        self.site, self.tokens = site, {user: f"secret-of-{user}" for user in USERS}
        self.folder = ""
        self.calls = []
        self.trouble = None
        """The status and text that answer every call, if set."""
        self._ids, self._branches, self._pulls = {}, set(), {}

    def url(self, path):
        return f"https://{self.site}{self.folder}/{path}.git"

    def make_repository(self, path=None):
        path = path or self.usual_path
        self._ids[path], self._pulls[path] = 100 + len(self._pulls), []
        self.add_branch(path, "main")
        return path

    def fork(self, path, user):
        return self.make_repository(f"{user}/fork")

    def delete(self, path):
        del self._ids[path]

    def add_branch(self, path, branch):
        self._branches.add((path, branch))

    def open(self, path, source, branch, base="main", title="By hand", **more):
        url = f"https://{self.site}/{path}/{self.page}/{len(self._pulls[path]) + 1}"
        self._pulls[path].append(Pull(url, source, branch, base, title, **more))
        return url

    def edit(self, path, number, **fields):
        vars(self._pulls[path][number - 1]).update(fields)

    def pulls(self, path):
        return self._pulls[path]

    def answer(self, method, target, headers, body):
        self.calls.append(f"{method} {target}")
        if self.trouble:
            return self.trouble
        token = (headers["Authorization"] or headers["Private-Token"] or "").split(" ")[-1]
        url = urlsplit(target)
        try:
            if token not in self.tokens.values():
                raise Refusal(401, {"message": self.bad_token})
            if method == "POST" and "json" not in headers.get("Content-Type", ""):
                raise Refusal(415, {"error": "The content type is not supported."})
            fields = json.loads(body) if method == "POST" else dict(parse_qsl(url.query))
            return 200, json.dumps(self.route(method, url.path.removeprefix(self.folder), fields))
        except Refusal as refusal:
            return refusal.args[0], json.dumps(refusal.args[1])

    def _path(self, path_or_id):
        for path, number in self._ids.items():
            if str(path_or_id).lower() in (path, str(number)):
                return path
        raise Refusal(404, {"message": "Not Found"})

    def _pull(self, path, number):
        if not 0 < int(number) <= len(self._pulls[path]):
            raise Refusal(404, {"message": "Not Found"})
        return self._show(path, self._pulls[path][int(number) - 1])

    def _list(self, path, query, wanted):
        size, page = int(query.get("per_page", 20)), int(query.get("page", 1))
        found = [self._show(path, pull) for pull in self._pulls[path] if wanted(pull)]
        return found[(page - 1) * size : page * size]

    def _is_open(self, path, *key):
        return any(
            (p.source, p.branch, p.base, p.state) == (*key, "open") for p in self.pulls(path)
        )


class GitHubStandIn(StandIn):
    program, draft_prefix, page = "gh", "", "pull"
    usual_path, bad_token = "ann/app", "Bad credentials"

    def log_in(self, user, token=None):
        """As `gh auth login --insecure-storage` leaves it. GH_HOST has to give the port."""
        token = {"oauth_token": token or self.tokens[user]}
        hosts = {"127.0.0.1": {"user": user, "users": {user: token}, **token}}
        files = {"hosts.yml": json.dumps(hosts), "config.yml": 'version: "1"\n'}
        write(Path.home() / ".config/gh", files)

    def route(self, method, endpoint, fields):
        pattern = r"/api/v3/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(/pulls)?(?:/(\d+))?"
        match = re.fullmatch(pattern, endpoint)
        path = self._path(match and (match[1] or match[2]))
        if not match[3]:
            return self._repository(path)
        if match[4]:
            return self._pull(path, match[4])
        if method == "POST":
            return self._create(path, **fields)

        def wanted(pull):
            head = f"{pull.source.split('/')[0]}:{pull.branch}"
            is_listed = fields.get("state", "open") in (pull.state, "all")
            return is_listed and fields.get("head", head) == head

        return self._list(path, fields, wanted)

    def _create(self, path, head, base, title, body, draft=False, head_repo=None):
        owner, _, branch = head.rpartition(":")
        owned = (known for known in (path, *self._ids) if known.startswith(owner))
        source = head_repo or next(owned, None)
        error = None
        if (source, branch) not in self._branches:
            error = {"field": "head", "code": "invalid"}
        elif self._is_open(path, source, branch, base):
            error = {"message": f"A pull request already exists for {head}."}
        elif len(title) > 256 or len(body) > 65536:
            error = {"message": "title or body is too long"}
        if error:
            raise Refusal(422, {"message": "Validation Failed", "errors": [error]})
        self.open(path, source, branch, base, title, body=body, is_draft=draft)
        return self._show(path, self._pulls[path][-1])

    def _repository(self, path):
        return {"id": self._ids[path], "full_name": path} if path in self._ids else None

    def _show(self, path, pull):
        return {
            "html_url": pull.url,
            "state": pull.state,
            "draft": pull.is_draft,
            "base": {"ref": pull.base, "repo": self._repository(path)},
            "head": {"ref": pull.branch, "repo": self._repository(pull.source)},
        }


class GitLabStandIn(StandIn):
    program, draft_prefix, page = "glab", "Draft: ", "-/merge_requests"
    usual_path, bad_token = "acme/web/tools/app", "401 Unauthorized"

    def log_in(self, user, token=None):
        login = {"token": token or self.tokens[user], "subfolder": self.folder.strip("/")}
        self.configure(hosts={self.site: login})

    def configure(self, **settings):
        file = Path.home() / ".config/glab-cli/config.yml"
        write(file.parent, {file.name: json.dumps(settings)})
        file.chmod(0o600)

    def route(self, method, endpoint, fields):
        match = re.fullmatch(r"/api/v4/projects/([^/]+)(/merge_requests)?(?:/(\d+))?", endpoint)
        path = self._path(match and unquote(match[1]))
        if not match[2]:
            return {"id": self._ids[path], "path_with_namespace": path}
        if match[3]:
            return self._pull(path, match[3])
        if method == "POST":
            return self._create(path, **fields)

        def wanted(pull):
            is_listed = fields.get("state") != "opened" or pull.state == "open"
            return is_listed and fields.get("source_branch", pull.branch) == pull.branch

        return self._list(path, fields, wanted)

    def _create(self, source, source_branch, target_branch, title, **more):
        path = self._path(more.get("target_project_id", source))
        if (source, source_branch) not in self._branches:
            raise Refusal(400, {"message": {"source_branch": ["does not exist"]}})
        if self._is_open(path, source, source_branch, target_branch):
            raise Refusal(409, {"message": ["Another open merge request already exists"]})
        if len(title) > 255:
            raise Refusal(400, {"message": {"title": ["is too long"]}})
        body, is_draft = more.get("description", ""), title.startswith("Draft:")
        self.open(path, source, source_branch, target_branch, title, body=body, is_draft=is_draft)
        return self._show(path, self._pulls[path][-1])

    def _show(self, path, pull):
        return {
            "web_url": pull.url,
            "state": "opened" if pull.state == "open" else pull.state,
            "draft": pull.is_draft,
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": self._ids.get(pull.source),
            "target_project_id": self._ids[path],
        }


def make_certificate(folder):
    """One file with a key and its certificate for 127.0.0.1."""
    file = folder / "loopback.pem"
    sh(
        *("openssl", "req", "-x509", "-nodes", "-newkey", "ec"),
        *("-pkeyopt", "ec_paramgen_curve:prime256v1", "-subj", "/CN=127.0.0.1"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", file, "-out", file),
    )
    return file


@contextmanager
def serving(kind, certificate):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, text = standin.answer(self.command, self.path, self.headers, body)
            self.send_response(status)
            self.send_header("Content-Type", "application/json" if text[0] in "[{" else "text/html")
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        do_POST = do_GET

        def log_message(self, *args):
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        standin = kind(f"127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield standin
        finally:
            server.shutdown()
