"""Giving a clone the main checkout's settings, and those that keep it apart."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from workpen import Cone, delete_tree, platform
from workpen_backends.hg import layout
from workpen_backends.hg.runner import Hg, pairs

FILE = "workpen.rc"
_IGNORE_FILE = ".hg/workpen-ignore"

_OURS = {
    "experimental.remotenames": "true",  # records the drafts that were pulled or pushed
    "phases.publish": "false",  # or pulling from a workspace would make its commits public
    # A bare push would send the user's drafts as well as the agent's to the team's branch.
    "paths.default:pushrev": "not all()",
    "paths.default-push:pushrev": "not all()",
    "ui.ignore.workpen": _IGNORE_FILE,
}


def configure(origin: Hg, root: Path, *, secret: bool) -> None:
    """Write our settings to a file of their own, so that the agent's are never overwritten.

    The origin's settings are included rather than copied, because they may hold a password.
    """
    lines = ["# Written by workpen. Settings of your own go in hgrc."]
    if origin.root != root:
        lines += (f"%include {file}" for file in _files(origin))
    settings = _absolute_paths(origin) | _OURS
    if secret:
        settings["phases.new-commit"] = "secret"
    if "exp-sparse" in layout.requirements(root):
        settings["extensions.sparse"] = ""
    for name, value in settings.items():
        section, _, key = name.partition(".")
        lines += [f"[{section}]", f"{key} = {value}"]
    (root / _IGNORE_FILE).touch()
    layout.write(root / ".hg" / FILE, "\n".join(lines) + "\n")

    # In a subrepository that hg cloned by itself, it has written the parent's password twice.
    delete_tree(root / ".hg/cache/storehash")
    hgrc = layout.read(root / ".hg/hgrc")
    if FILE not in hgrc:
        hgrc = re.sub(r"(://[^/:@\s]*):[^/\s]*@", r"\1@", hgrc)
        layout.write(root / ".hg/hgrc", f"%include {FILE}\n{hgrc}")


def _files(origin: Hg) -> list[Path]:
    """The repository's own files that hg reads for `origin`. It skips those of a stranger."""
    is_share_safe = "share-safe" in layout.requirements(origin.root)
    roots = dict.fromkeys([layout.store_owner(origin.root)] * is_share_safe + [origin.root])
    return [
        file
        for file in (root / ".hg/hgrc" for root in roots)
        if platform.belongs_to_user(file if file.exists() else file.parent) or origin.trusts(file)
    ]


def _absolute_paths(origin: Hg) -> dict[str, str]:
    """The settings with relative paths, made absolute, so that they hold in a clone."""
    config = origin.config
    settings = {
        name: str(origin.root / value)
        for name, value in config.items()
        if re.fullmatch(r"ui\.ignore(\..*)?", name) and value and value[0] not in "~$"
    }
    local = {
        name
        for name, value in config.items()
        if re.fullmatch(r"paths\.[^:]*", name) and "://" not in value
    }
    if any(not os.path.isabs(config[name]) for name in local):
        config = pairs(origin("paths", "--template", r"paths.{name}\0{url}\0"))
    return settings | {name: config[name] for name in sorted(local) if name in config}


def ignore(root: Path, paths: Iterable[str]) -> None:
    """Have hg ignore these very paths in this clone alone, or in the subrepository around each."""
    innermost_first = [f"{path}/" for path in reversed(layout.subrepositories(root))]
    for path in paths:
        prefix = next(it for it in (*innermost_first, "") if path.startswith(it))
        file = root / prefix / _IGNORE_FILE
        layout.write(file, f"{layout.read(file)}re:^{re.escape(path.removeprefix(prefix))}$\n")


def narrow_to_cone(root: Path, folders: Sequence[str]) -> None:
    whole, above = Cone.of(folders)
    narrow(root, [f"rootfilesin:{it or '.'}" for it in above] + [f"path:{it}" for it in whole])


def narrow(root: Path, patterns: Sequence[str]) -> None:
    """Make a clone sparse, before it is configured and has any files."""
    layout.write(root / ".hg/sparse", "\n".join(["[include]", *patterns, ""]))
    requirements = sorted({*layout.requirements(root), "exp-sparse"})
    layout.write(root / ".hg/requires", "\n".join([*requirements, ""]))
