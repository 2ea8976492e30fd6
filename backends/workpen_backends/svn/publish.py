"""Committing a workspace's uncommitted work to its own branch."""

import os
from collections.abc import Collection
from pathlib import Path

from workpen import Refused, Workspace, ancestors, is_repository
from workpen_backends.svn import paths
from workpen_backends.svn.apply import replace_obstructed
from workpen_backends.svn.runner import Svn, parse, target
from workpen_backends.svn.scan import Scan

_ATTEMPT = "workpen:publish"


def require_committable(
    scan: Scan, workspace: Workspace, skip: Collection[str], message: str | None
) -> bool:
    """Return whether there is anything to commit."""
    work = [*_new(scan, skip), *_edited(scan, skip)]
    if foreign := [path for path in work if _is_external(scan, path)]:
        raise Refused(
            f"{foreign[0]} belongs to an external, which is not on the branch;"
            " revert it, or use `workpen merge`"
        )
    if work and not (message and message.strip()):
        raise Refused(f"{workspace.name} has uncommitted work; pass -m MESSAGE")
    return bool(work)


def schedule(scan: Scan, skip: Collection[str]) -> None:
    """Tell svn of new and missing files."""
    edited = set(_edited(scan, skip))
    missing = scan.missing & edited
    replace_obstructed(scan.svn, scan.obstructed & edited)
    scan.svn.each("delete", paths=sorted(paths.outermost(missing)))
    scan.svn.each("add", "--parents", "--depth=empty", "--no-ignore", paths=_new(scan, skip))


def commit(svn: Svn, skip: Collection[str], message: str, attempt: str, scratch: Path) -> None:
    """The revision carries `attempt`, by which `find` knows it."""
    if edited := _edited(Scan(svn), skip):
        listing = scratch / "commit-targets"
        listing.write_bytes(os.fsencode("\n".join(map(target, edited))))
        arguments = ("--depth=empty", f"--targets={listing}", "--force-log", f"--message={message}")
        svn.online("commit", *arguments, f"--with-revprop={_ATTEMPT}={attempt}", patient=True)


def find(svn: Svn, url: str, attempt: str) -> int | None:
    """The revision that the server made of a commit, though its answer was lost."""
    log = parse(
        svn.online("log", "--xml", "--limit=20", f"--with-revprop={_ATTEMPT}", f"{url}@HEAD")
    )
    ours = (entry for entry in log if entry.findtext("revprops/property") == attempt)
    return next((int(entry.attrib["revision"]) for entry in ours), None)


def catch_up(svn: Svn, revision: int) -> None:
    """The working copy takes its own commit for somebody else's, so adds and deletes conflict."""
    svn.online("update", "--accept=postpone", "--ignore-externals", f"--revision={revision}", ".")
    scan = Scan(svn)
    tree, conflicted = scan.tree, set(scan.conflicted)
    inside = (path for path in {*tree.base, *scan.files} if paths.within(path, conflicted))
    edited = {path for path in inside if not tree.shows(path, tree.original(path))}
    edited |= {folder for path in edited for folder in ancestors(path)}
    svn.each("revert", "--recursive", paths=sorted(conflicted - edited))


def _new(scan: Scan, skip: Collection[str]) -> list[str]:
    return [
        path
        for path in scan.untracked
        if not paths.within(path, skip)
        and not is_repository(scan.root / path)
        and path not in scan.tree.base
    ]


def _edited(scan: Scan, skip: Collection[str]) -> list[str]:
    return [it.path for it in scan.entries if it.edited and not paths.within(it.path, skip)]


def _is_external(scan: Scan, path: str) -> bool:
    versioned = scan.tree.versioned
    nearest = next(it for it in (path, *ancestors(path)) if it in versioned)
    return versioned[nearest].external
