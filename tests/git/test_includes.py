"""`.worktreeinclude`."""

import os

import pytest

from support.git import commit, git
from support.shell import write
from workpen import ConfigError, WorkpenError, WouldLoseWork

IGNORED = {
    ".env": "secret",
    "src/.env": "secret",
    "notes.db": "rows",
    "build/a/keep.json": "{}",
    "build/a/other": "x",
    "node_modules/p/.env": "theirs",
    ":(x) é.db": "odd",
}


def copied(repo, patterns, **options):
    data = patterns if isinstance(patterns, bytes) else patterns.encode()
    (repo.path / ".worktreeinclude").write_bytes(data)
    workspace = repo.open().create(**options)
    return set(git(workspace.path, "ls-files", "-z", "--others").split("\0")) - {""}


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (".env", {".env", "src/.env"}),
        ("/.env\nunignored", {".env"}),
        ("\ufeff.env\r\n\r\n# note\r\n!src/.env\r\n", {".env"}),
        ("**/.env", {".env", "src/.env"}),
        ("*.db\n!notes.db", {":(x) é.db"}),
        ("build/", {"build/a/keep.json", "build/a/other"}),
        ("build/\n!build/a/other", {"build/a/keep.json", "build/a/other"}),
        ("build/**/*.json", {"build/a/keep.json"}),
        ("**/build/a/other", {"build/a/other"}),
        ("node_modules/p/.env", {"node_modules/p/.env"}),
        ("", set()),
    ],
)
def test_what_matches_and_is_ignored_is_copied(repo, patterns, expected):
    write(repo.path, IGNORED | {"unignored": "x"})
    assert copied(repo, patterns) == expected


def test_a_folder_that_holds_only_ignored_files_is_searched(repo):
    write(repo.path, {"local/deep/.env": "secret"})
    assert copied(repo, ".env") == {"local/deep/.env"}


def test_an_unnamed_folder_is_never_opened(repo, monkeypatch):
    write(repo.path, IGNORED)
    opened, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: opened.append(str(path)) or scandir(path))
    assert "build/a/other" in copied(repo, ".env\nbuild/")
    assert not any("node_modules" in path for path in opened)


def test_modes_are_kept_and_links_stay_inside(repo, workspaces, caplog):
    write(repo.path, {".env": "secret", "build/tool": "x", ".worktreeinclude": ".env\nbuild"})
    (repo.path / ".env").chmod(0o600)
    (repo.path / "build/tool").chmod(0o755)
    (repo.path / "build/near").symlink_to("tool")
    (repo.path / "build/far").symlink_to(repo.path / "README")
    path = workspaces.create().path
    assert [(path / name).stat().st_mode & 0o777 for name in (".env", "build/near")] == [
        0o600,
        0o755,
    ]
    assert not os.path.lexists(path / "build/far")
    assert "build/far" in caplog.text


def test_thousands_of_files_are_all_copied_or_none(repo, workspaces, monkeypatch):
    many = {f"build/{number % 50}/{number}": "x" for number in range(3000)}
    write(repo.path, many)
    assert copied(repo, "build/", name="whole") == set(many)
    for limit in ("MAX_FILES", "MAX_BYTES"):
        with monkeypatch.context() as patch, pytest.raises(WorkpenError, match="more than"):
            patch.setattr(f"workpen.backend.include.{limit}", 2000)
            workspaces.create("partial")
    assert [workspace.name for workspace in workspaces] == ["whole"]


def test_the_base_revision_decides_what_is_safe(repo, workspaces, tmp_path, caplog):
    (tmp_path / "outside").mkdir()
    repo.git("switch", "-qc", "other")
    (repo.path / "build").symlink_to(tmp_path / "outside")
    repo.git("add", "build")
    commit(repo.path, {".env": "tracked", ".gitignore": "build\n"})
    repo.git("switch", "-q", "main")
    write(repo.path, {".env": "mine", "notes.db": "x", "build/file": "x"})

    assert copied(repo, ".env\nnotes.db\nbuild/", name="job", base="other") == set()
    assert (workspaces.get("job").path / ".env").read_text() == "tracked"
    assert list((tmp_path / "outside").iterdir()) == []
    assert "not ignored at the base revision: notes.db" in caplog.text


def test_only_an_edited_copy_is_work(repo, workspaces):
    write(repo.path, {".env": "secret", ".worktreeinclude": ".env"})
    workspace = workspaces.create("job")
    write(repo.path, {".env": "the user has changed theirs"})
    assert not workspaces.status(workspace).holds_work
    write(workspace.path, {".env": "SECRET"})
    with pytest.raises(WouldLoseWork, match=r"included files: \.env"):
        workspaces.remove(workspace)
    workspaces.remove(workspace, force=True)
    assert (workspaces.create("job").path / ".env").read_text() == "the user has changed theirs"


def test_other_encodings_are_named_as_the_cause(repo):
    with pytest.raises(ConfigError, match="UTF-8"):
        copied(repo, ".env\n".encode("utf-16"))
    assert repo.leftovers() == []


@pytest.mark.parametrize("patterns", ["tool/env/", "tool/env/bin/run", "tool/**/run"])
def test_a_folder_that_ignores_itself_comes_with_its_rule(repo, workspaces, patterns, caplog):
    write(repo.path, {"tool/env/.gitignore": "*\n", "tool/env/bin/run": "x", "tool/notes": "x"})
    assert copied(repo, patterns, name="job") == {"tool/env/.gitignore", "tool/env/bin/run"}
    assert (workspaces.status("job").holds_work, caplog.text) == (False, "")


def test_a_rule_that_could_get_committed_stays_behind_with_its_secret(repo, workspaces, caplog):
    write(repo.path, {"local/.gitignore": "key\n", "local/key": "secret"})
    assert copied(repo, "local/key", name="job") == set()
    assert not (workspaces.get("job").path / "local").exists()
    assert "not ignored at the base revision: local/key" in caplog.text
