"""What can be read from a `.hg` folder without starting Mercurial."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from workpen import Workspace, write_atomically

NULL = "0" * 40

SHARING = frozenset({"shared", "relshared"})
"""The requirements that make a checkout a share."""

MARK = ".hg/workpen-workspace"
INHERITED = ".hg/workpen-inherited"


def read(path: Path) -> str:
    """A file's text, or nothing if it is not there."""
    try:
        return os.fsdecode(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return ""


def write(path: Path, text: str) -> None:
    write_atomically(path, os.fsencode(text), 0o666)


def is_checkout(folder: Path) -> bool:
    return os.path.isdir(folder / ".hg")


def main_checkout(start: Path) -> Path | None:
    for folder in filter(is_checkout, (start, *start.parents)):
        way_back = read(folder / MARK).partition("\n")[2]
        source = Path(os.path.normpath(folder / way_back))
        return source if is_checkout(source) else None
    return None


def mark(workspace: Workspace) -> None:
    way_back = os.path.relpath(workspace.source, workspace.path)
    write(workspace.path / MARK, f"{workspace.id}\n{way_back}")


def is_marked(workspace: Workspace) -> bool:
    return read(workspace.path / MARK).partition("\n")[0] == workspace.id


def store_owner(root: Path) -> Path:
    """The checkout that holds `root`'s history: itself, unless it is a share."""
    shared = read(root / ".hg/sharedpath").rstrip("\n")
    return (root / ".hg" / shared).resolve().parent if shared and is_share(root) else root


def requirements(root: Path) -> list[str]:
    return read(root / ".hg/requires").split()


def is_share(root: Path) -> bool:
    return not SHARING.isdisjoint(requirements(root))


def parents(root: Path) -> list[str]:
    """The commits that are checked out, first parent first. Both dirstate formats begin so."""
    try:
        with (root / ".hg/dirstate").open("rb") as file:
            start = file.read(64)
    except FileNotFoundError:
        return []
    offsets = (12, 44) if start.startswith(b"dirstate-v2\n") else (0, 20)
    return [node.hex() for at in offsets if any(node := start[at : at + 20])]


def without_standin(path: str) -> str:
    """The largefiles extension tracks a small file under `.hglf` in place of each large one."""
    return path.removeprefix(".hglf/")


def has_only_public_commits(root: Path) -> bool:
    return not read(store_owner(root) / ".hg/store/phaseroots")


def has_committed(root: Path) -> bool:
    """Whether a commit was ever made here. hg saves each message, in case the commit fails."""
    return (root / ".hg/last-message.txt").exists()


def inherited(root: Path) -> list[str]:
    """Commits that a clone was given. They and their ancestors are not its work."""
    return read(root / INHERITED).split()


def set_inherited(root: Path, commits: Iterable[str]) -> None:
    """The file is never empty, so that one which a power cut has emptied can be told."""
    write(root / INHERITED, "\n".join(sorted(set(commits))) + "\n")


def bookmarks(root: Path) -> dict[str, str]:
    entries = (line.partition(" ") for line in read(bookmarks_file(root)).split("\n"))
    return {name.rstrip("\r"): node for node, _, name in entries if name}


def set_bookmarks(root: Path, marks: Mapping[str, str]) -> None:
    """Only for a clone that nobody else is using, because this takes none of hg's locks."""
    write(bookmarks_file(root), "".join(f"{marks[name]} {name}\n" for name in sorted(marks)))


def bookmarks_file(root: Path) -> Path:
    owner = store_owner(root) / ".hg"
    if "bookmarksinstore" in requirements(root) + read(owner / "store/requires").split():
        return owner / "store/bookmarks"
    is_shared = "bookmarks" in read(root / ".hg/shared").split()
    return (owner if is_shared else root / ".hg") / "bookmarks"


def named_branch(root: Path) -> str:
    return read(root / ".hg/branch").strip() or "default"


def active_bookmark(root: Path) -> str:
    return read(root / ".hg/bookmarks.current")


def line_name(root: Path) -> str:
    """What its user would call the line of work that a checkout is on."""
    return active_bookmark(root) or named_branch(root)


def activate(root: Path, bookmark: str) -> None:
    """Have commits move the bookmark. Through `hg` this would take an update."""
    write(root / ".hg/bookmarks.current", bookmark)


def parse_substate(text: str) -> dict[str, str]:
    """Each subrepository's path, with the revision that is recorded for it."""
    entries = (line.partition(" ") for line in text.splitlines())
    return {path: revision for revision, _, path in entries if path}


def subrepositories(root: Path) -> dict[str, str]:
    """The same for the Mercurial ones that are checked out below `root`, at any depth."""
    found = {}
    for path, revision in parse_substate(read(root / ".hgsubstate")).items():
        if is_checkout(root / path) and root.resolve() in (root / path).resolve().parents:
            found[path] = revision
            found |= {f"{path}/{inner}": at for inner, at in subrepositories(root / path).items()}
    return found


def repositories(root: Path) -> list[str]:
    """The paths of `root` itself and of its subrepositories, outermost first."""
    return [".", *subrepositories(root)]


def seen_on_remote(root: Path, kind: str) -> dict[str, set[str]]:
    """The remote's `bookmarks` or `branches` with their nodes, as of the last push or pull."""
    names: dict[str, set[str]] = {}
    for line in read(root / ".hg/logexchange" / kind).splitlines():
        if line.count("\0") == 2:
            node, _, name = line.split("\0")
            names.setdefault(name, set()).add(node)
    return names
