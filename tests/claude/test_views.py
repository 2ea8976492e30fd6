"""The plugin's events that only read, without the client."""

import pytest

from support.git import GitCheckout
from support.shell import sh, write

pytestmark = pytest.mark.parametrize("checkout", ["hg", "svn"], indirect=True)


@pytest.fixture
def system(checkout):
    return checkout.open().backend


def test_a_workspace_and_its_main_checkout_are_detected(client, checkout, system, tmp_path):
    workspace = checkout.open().create("x")
    for root in (checkout.path, workspace.path):
        found = client.vcs("detect", path=root / "src")
        assert (found["vcs"], found["root"]) == (system, str(root))
        assert found["mainRoot"] == str(checkout.path)
        native = ("hg", "id", "-i") if system == "hg" else ("svnversion",)
        assert found["revision"] == sh(*native, cwd=root)
        assert [row["path"] for row in client.vcs("list", path=root)] == [str(workspace.path)]
    for other in (GitCheckout.make(tmp_path / "git").path, tmp_path):
        assert client.vcs("detect", path=other) is client.vcs("list", path=other) is None


@pytest.mark.parametrize("in_workspace", [False, True])
def test_each_kind_of_edit_is_shown(client, checkout, system, in_workspace):
    root = checkout.open().create("x").path if in_workspace else checkout.path
    old = (root / "src/app.txt").read_text()
    write(root, {"src/app.txt": f"{old}more\n", "new/a b@": "added\n", "loose/ü": "loose\n"})
    (root / "blob").write_bytes(b"\0")
    sh(system, "add", "new", cwd=root)
    sh(system, "remove", "docs", cwd=root)
    (root / "README").unlink()

    status = client.vcs("status", path=root, vcs=system)
    assert {it["path"]: it["state"] for it in status["changes"]} == {
        "README": "deleted",
        "blob": "untracked",
        "docs/guide.txt": "deleted",
        "loose/ü": "untracked",
        "new/a b@": "added",
        "src/app.txt": "modified",
    }
    for base in ("head", "default"):
        ask = {"path": root / "src", "vcs": system, "base": base}
        answer = client.vcs("diff", **ask)
        files = {it["path"]: it for it in answer.get("files") or pytest.fail(answer["unknown"])}
        assert sorted(files) == [it["path"] for it in status["changes"]]
        assert files["src/app.txt"]["patch"].endswith(f" {old}+more\n")
        assert (files["docs/guide.txt"]["removed"], files["new/a b@"]["added"]) == (1, 1)
        assert (files["blob"]["isBinary"], files["loose/ü"]["isUntracked"]) == (True, True)
        [only] = client.vcs("diff", **ask, paths=["src"], isStatOnly=True)["files"]
        assert (only["path"], "patch" in only) == ("src/app.txt", False)
        assert client.vcs("diff", **ask, paths=[])["files"] == []
