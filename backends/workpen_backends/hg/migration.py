"""Turning the shares that workpen 0.1.0 made into clones. Each step can be repeated after a crash.

A share is converted when it is first looked at, which changes nothing in the user's store. The
first operation that changes anything converts them all, and then takes out of the user's store
the bookmarks and commits that are provably an agent's.
"""

import re
from collections.abc import Collection
from pathlib import Path

from workpen import Cancelled, CommandFailed, Context, WorkpenError, Workspace, delete_tree, log
from workpen_backends.hg import clones, commits, kept, layout, settings, store
from workpen_backends.hg.runner import Hg, nodes

_DONE = "migrated"
_JOURNAL = ".hg/namejournal"
_MOVE = re.compile(r"[^\n]*\n[^\n]*\n([^\n]*)\nwdirparent\n[^\n]*\n[0-9a-f,]+\n([0-9a-f,]+)")
"""A journal entry: time, user, command, kind, name, old nodes and new nodes."""
_COMMITTING = re.compile(r"(?<!\S)(ci|commit|amend|graft|import|backout|tag)(?!\S)")


def convert(context: Context, main: Hg, workspace: Workspace) -> None:
    root, under_way = workspace.path, workspace.path / ".hg/workpen-converting"
    if not ((layout.is_share(root) or under_way.exists()) and layout.is_marked(workspace)):
        return
    with context.lock("conversion"):
        if layout.is_share(root):
            (context.state / _DONE).unlink(missing_ok=True)
            under_way.touch()
            _convert(context, main, workspace)
        if under_way.exists():
            _keep_own_commits(main.at(root), workspace)
            under_way.unlink()


def _keep_own_commits(clone: Hg, workspace: Workspace) -> None:
    """Other agents' commits came along with the store, and the user may have stripped its own."""
    if (bundle := workspace.home / "commits.hg").exists():  # what the trash had saved
        try:
            commits.unbundle(clone, bundle)
        except CommandFailed as error:
            log.warning("the commits in %s did not come back: %s", bundle, error)
    for inner in map(clone.at, layout.repositories(clone.root)):
        been = nodes([workspace.fork, *_visited(inner.root)])
        own = f"not ::{nodes(layout.inherited(inner.root))}"
        commits.drop_secrets(inner, f"(parents() + {been} + ({own}))")


def _convert(context: Context, main: Hg, workspace: Workspace) -> None:
    root, name, secret = workspace.path, str(workspace.branch), bool(context.options["secret"])
    for path, pinned in reversed(layout.subrepositories(root).items()):
        if layout.is_share(root / path):
            theirs = main.at(path)
            if not layout.is_checkout(theirs.root):  # the user's checkout has since dropped it
                theirs = main.at(layout.store_owner(root / path))
            _unshare(theirs, root / path, [pinned], "parents()", {}, secret=secret)

    marks = layout.bookmarks(main.root)
    tip = marks.get(name) or kept.tip(kept.folder(context, name))
    if workspace.branch_state.tip and tip not in _visited(root):  # it is another workspace's now
        tip = workspace.branch_state.tip
    marks = {mark: node for mark, node in marks.items() if mark not in context.forks}
    settings.ignore(root, _linked_folders(main, root))
    fork = nodes([workspace.fork])
    _unshare(main, root, [tip], fork, marks | ({name: tip} if tip else {}), secret=secret)


def _linked_folders(main: Hg, root: Path) -> list[str]:
    """The links that `symlink` made. Each leads to its own path in the main checkout."""
    layout.write(root / ".hg/sharedpath", str(layout.store_owner(main.root) / ".hg"))  # if it moved
    unknown = main.at(root)("status", "--unknown", "--no-status", "--print0", ok=None).fields
    targets = {path: (root / path).readlink() for path in unknown if (root / path).is_symlink()}
    return [path for path, to in targets.items() if to.is_absolute() and str(to).endswith(path)]


def _unshare(
    origin: Hg,
    root: Path,
    tips: list[str | None],
    fork: str,
    bookmarks: dict[str, str],
    *,
    secret: bool,
) -> None:
    """The commits that the share has been on count as its work, and the others as inherited."""
    been = nodes([*tips, *_visited(root)]) if _is_journal_whole(root) else "all()"
    layout.set_inherited(root, origin.log(commits.landmarks(f"not only({been}, {fork})")))
    (root / ".hg/shared").unlink(missing_ok=True)
    settings.configure(origin, root, secret=secret)
    layout.write(root / ".hg/bookmarks", "".join(f"{n} {it}\n" for it, n in bookmarks.items()))
    store.link(origin.root, root)


def complete(context: Context, main: Hg) -> None:
    """A failure leaves the user's store as it is, and the next operation tries again."""
    if (context.state / _DONE).exists():
        return
    with context.lock("migration"):
        try:
            if not (context.state / _DONE).exists():
                _complete(context, main)
                (context.state / _DONE).touch()
        except Cancelled:
            raise
        except WorkpenError as error:
            log.warning("older workspaces have commits in your repository still: %s", error)


def _complete(context: Context, main: Hg) -> None:
    live = context.live()
    workspaces = [it for it in (*live, *context.trashed()) if layout.is_marked(it)]
    for workspace in workspaces:
        convert(context, main, workspace)
    roots = [it.path for it in workspaces if (it.path / _JOURNAL).exists()]
    marks, active = layout.bookmarks(main.root), layout.active_bookmark(main.root)
    ours = {name: marks[name] for name in context.forks if name in marks and name != active}
    if not (roots or ours):
        return

    backup = context.state / "before-migration"
    _mend(main, backup)
    theirs = [node for name, node in marks.items() if name not in ours]
    made, going = _agents_commits(main, roots, theirs)
    # A bookmark stays, as the user's own, where it is all that leads to commits that stay.
    safe = f"({nodes(going)} + public() + ::(parents() + {nodes(context.forks.values())}))"
    redundant = main.log(f"{nodes(ours.values())} and {safe}")
    in_use = {it.branch for it in live if layout.is_marked(it)}
    for name, node in ours.items():
        if node in redundant:
            if name not in in_use:
                kept.keep(context, main, main, name, node)
            main("bookmarks", "--delete", "--", name, config=main.hooks_off())
    _strip(main, going, backup)
    if staying := main.log(f"heads({nodes(made)} and secret() - ::parents())", "{node|short}"):
        log.warning("commits of older workspaces stay in your repository: %s", ", ".join(staying))
        return  # and they may pin commits in subrepositories
    for path in layout.subrepositories(main.root):
        inner, theirs = main.at(path), list(layout.bookmarks(main.root / path).values())
        backup = context.state / f"before-migration-{path.replace('/', '+')}"
        _mend(inner, backup)
        _strip(inner, _agents_commits(inner, [it / path for it in roots], theirs)[1], backup)


def _agents_commits(
    main: Hg, roots: Collection[Path], bookmarked: Collection[str]
) -> tuple[list[str], list[str]]:
    """The commits that these clones made as shares and still have, and those that may go.

    A merge made its commits drafts, unless they went on top of a secret commit of the user's.
    """
    made: list[str] = []
    for root in roots:
        if committed := _committed(root):
            made += main.at(root).log(nodes(committed), hidden=True)
    secret = f"({nodes(made)} and secret())"
    unmerged = f"{secret} - ((secret() - {secret})::) - ::{nodes(bookmarked)}"
    return made, main.log(commits.not_built_upon(unmerged), hidden=True)


def _strip(main: Hg, going: list[str], backup: Path) -> None:
    """A strip removes the user's later commits too, and puts them back. `_mend` covers the gap."""
    if going:
        clones.make(main, backup)
        commits.strip(main, nodes(going), backup=True)
        (backup / ".hg/requires").unlink()
    delete_tree(backup)


def _mend(main: Hg, backup: Path) -> None:
    """Bring back all that the store had before a strip that was cut short."""
    if layout.requirements(backup):
        if (layout.store_owner(main.root) / ".hg/store/journal").exists():
            main("recover")
        before = main.at(backup)
        commits.copy(before, main, before.log("heads(all())"))


def _moves(root: Path) -> list[tuple[str, list[str]]]:
    """Each command that moved the share, with the nodes that it moved to."""
    entries = map(_MOVE.fullmatch, layout.read(root / _JOURNAL).split("\0")[1:-1])
    return [(entry[1], entry[2].split(",")) for entry in entries if entry]


def _is_journal_whole(root: Path) -> bool:
    text = layout.read(root / _JOURNAL)
    return not (root / _JOURNAL).exists() or (text.startswith("0\0") and text.endswith("\0"))


def _visited(root: Path) -> set[str]:
    return {node for _, new in _moves(root) for node in new} - {layout.NULL}


def _committed(root: Path) -> list[str]:
    """The commits that the share first came to by making them."""
    first = {node: command for command, new in reversed(_moves(root)) for node in new}
    return [node for node, command in first.items() if _COMMITTING.search(command)]
