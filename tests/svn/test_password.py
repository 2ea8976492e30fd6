"""The password goes to the main checkout's server, and to no other."""

import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.shell import write
from support.svn import SvnCheckout, commit, svn
from workpen import CommandFailed


@pytest.fixture(params=["svn_server", "svn_http_server"])
def served(request, tmp_path):
    checkout = SvnCheckout.make(
        tmp_path, request.getfixturevalue(request.param).create_repository()
    )
    checkout.svn("import", "-m", "Library", "docs", "^/library")
    svn(tmp_path, "checkout", f"{checkout.url}/library", "library")
    return checkout


@pytest.fixture
def vendor():
    """A server that asks for a password, and lists the credentials in each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_OPTIONS(self):
            server.seen.append(self.headers.get("Authorization"))
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="vendor"')
            self.send_header("Content-Length", "0")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}/lib"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def define(folder, externals):
    svn(folder, "update", "--ignore-externals")
    svn(folder, "propset", "svn:externals", externals, ".")
    svn(folder, "commit", "-m", "Define externals")


@pytest.mark.parametrize("how", ["update", "switch", "checkout", "spare", "nested"])
def test_the_server_of_an_external_never_gets_it(served, vendor, tmp_path, how):
    workspaces = served.open()
    if how == "spare":
        workspaces.warm()
    svn(tmp_path, "checkout", served.trunk, "colleague")
    if how == "nested":
        define(tmp_path / "library", f"{vendor.url} vendor")
    define(tmp_path / "colleague", "^/library own" if how == "nested" else f"{vendor.url} vendor")
    served.svn("copy", "-m", "Branch", "^/trunk", "^/branches/other")
    if how == "checkout":
        served.svn("update", "--set-depth", "exclude", "src")
    with pytest.raises(CommandFailed, match=f"(?s){vendor.server_port}.*svn info URL"):
        workspaces.create("job", base="^/branches/other" if how == "switch" else "fresh")
    assert set(vendor.seen) == {None}


def test_nor_does_the_server_of_a_lock(served, vendor):
    workspaces = served.open()
    path = workspaces.create("job").path
    with closing(sqlite3.connect(path / ".svn/wc.db")) as database, database:
        database.execute("INSERT INTO repository VALUES (9, ?, 'other')", [vendor.url])
        database.execute("INSERT INTO lock VALUES (9, 'file', 'token', 'ada', '', 0)")
    workspaces.remove("job", force=True)
    assert set(vendor.seen) == {None}


def test_externals_of_the_same_server_and_open_ones_arrive(served, tmp_path):
    public = SvnCheckout.make(tmp_path / "public")
    define(tmp_path / "library", f"{served.trunk}/src inner")
    commit(tmp_path / "library", {"more.txt": "more\n"})
    define(served.path, f"{public.trunk} public\n^/library own\n^/library/more.txt more.txt")
    workspaces = served.open()
    path = workspaces.create("job").path
    served.svn("update")
    assert {"public/README", "own/inner/app.txt", "more.txt"} <= set(served.files(path))
    assert served.files(path) == served.files(served.path)
    write(path, {"README": "work\n"})
    workspaces.publish("job", message="Publish")
    assert not workspaces.status("job").holds_work


def test_a_wrong_one_is_tried_once_and_is_an_error(served):
    served.svn("update", "--set-depth", "exclude", "src")  # so that the first command is a checkout
    with pytest.raises(CommandFailed, match="WORKPEN_SVN_PASSWORD") as failure:
        served.open(svn_password="wrong-Xy12").create("denied", base="head")
    assert "Xy12" not in str(failure.value)
    assert failure.value.stderr.count("Password for") == 1
