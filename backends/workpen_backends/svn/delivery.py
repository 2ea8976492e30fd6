"""Committing a workspace's changes to its own branch, and nowhere else."""

import os
from collections.abc import Collection

from workpen import Delivery, Refused, Workspace
from workpen_backends.svn import paths
from workpen_backends.svn.branches import Branch
from workpen_backends.svn.runner import Svn, target
from workpen_backends.svn.work import Survey, is_repository


def publish(
    svn: Svn, workspace: Workspace, branch: Branch, skip: Collection[str], message: str | None
) -> Delivery:
    branch.require_current()
    survey = Survey(svn)
    new = [
        path
        for path in survey.untracked
        if not paths.within(path, skip)
        and not is_repository(survey.root / path)
        and path not in survey.tree.base
    ]
    edited = _edited(survey, skip)
    if foreign := [path for path in (*new, *edited) if _is_external(survey, path)]:
        raise Refused(
            f"{foreign[0]} belongs to an external, which is not on the branch;"
            " commit or revert it yourself, or use `workpen merge`"
        )
    if new or edited:
        if not message:
            raise Refused(f"{workspace.name} has uncommitted work; commit it, or pass -m MESSAGE")
        missing = {entry.path for entry in survey.entries if entry.item == "missing"} & set(edited)
        svn.each("delete", paths=(path for path in missing if paths.parent(path) not in missing))
        svn.each("add", "--parents", "--depth=empty", "--no-ignore", paths=new)
        _commit(svn, workspace, _edited(Survey(svn), skip), message)
    workspace.data["stays"] = True
    return Delivery(f"published {workspace.name} on {branch.url}")


def _edited(survey: Survey, skip: Collection[str]) -> list[str]:
    return [it.path for it in survey.entries if it.edited and not paths.within(it.path, skip)]


def _is_external(survey: Survey, path: str) -> bool:
    versioned = survey.tree.versioned
    nearest = next(it for it in (path, *paths.ancestors(path)) if it in versioned)
    return versioned[nearest].external


def _commit(svn: Svn, workspace: Workspace, edited: Collection[str], message: str) -> None:
    if not edited:
        return
    listing = workspace.home / "commit-targets"
    listing.write_bytes(os.fsencode("\n".join(map(target, edited))))
    try:
        arguments = ("--depth=empty", f"--targets={listing}", "--force-log", f"--message={message}")
        svn.online("commit", *arguments, patient=True)
    finally:
        listing.unlink()
