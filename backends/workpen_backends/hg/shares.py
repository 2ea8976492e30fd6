"""Making a share, and giving it the main checkout's settings."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from workpen import ancestors, delete_tree
from workpen_backends.hg import layout
from workpen_backends.hg.repository import HgRepository
from workpen_backends.hg.runner import Config, Hg

_INHERITED = "workpen.rc"


def make(origin: Hg, path: Path, *, bookmarks: bool = False) -> Hg:
    """An empty checkout of `origin`'s history. With `bookmarks`, it shares those too."""
    path.mkdir(parents=True, exist_ok=True)
    share = origin.at(path)
    share("share", "--noupdate", *["--bookmarks"] * bookmarks, origin.root.as_uri(), ".")
    # This replaces hg's copy of the default path, which may hold a password.
    layout.write(path / ".hg/hgrc", f"%include {_INHERITED}\n")
    return share


def configure(origin: Hg, path: Path, *, secret: bool) -> None:
    """Write our settings to a file of their own, so that the agent's are never overwritten."""
    lines = ["# Written by workpen. Settings of your own go in hgrc."]
    hgrc = origin.root / ".hg/hgrc"
    inherits = "share-safe" in layout.requirements(path) and layout.store_owner(path) == origin.root
    if not inherits and origin.trusts(hgrc):
        lines.append(f"%include {hgrc}")

    settings = {
        "extensions.share": "",  # without it, bookmarks would stay inside and go with the folder
        "extensions.journal": "",  # records the commits that the checkout has been on
        "experimental.remotenames": "true",  # shows the drafts that were pushed
        **_absolute_paths(origin),
    }
    if secret:
        settings["phases.new-commit"] = "secret"
    if "exp-sparse" in layout.requirements(path):
        settings["extensions.sparse"] = ""
    for name, value in settings.items():
        section, _, key = name.partition(".")
        lines += [f"[{section}]", f"{key} = {value}"]
    layout.write(path / ".hg" / _INHERITED, "\n".join(lines) + "\n")


def _absolute_paths(origin: Hg) -> dict[str, str]:
    """The settings with relative paths, made absolute, so that they hold in a share."""
    config = origin.config
    settings = {
        name: str(origin.root / value)
        for name, value in config.items()
        if re.fullmatch(r"ui\.ignore(\..*)?", name) and value and value[0] not in "~$"
    }
    local = {
        name for name, value in config.items() if name.startswith("paths.") and "://" not in value
    }
    if any(not os.path.isabs(config[name]) for name in local):
        fields = origin("paths", "--template", r"paths.{name}\0{url}\0").fields
        config = dict(zip(fields[::2], fields[1::2], strict=True))
    return settings | {name: config[name] for name in sorted(local) if name in config}


def adopt_settings(origin: Hg, path: Path, *, secret: bool) -> None:
    """Configure a subrepository, which hg may have made by itself."""
    hgrc = layout.read(path / ".hg/hgrc")
    if _INHERITED not in hgrc:
        if layout.store_owner(path) != path:  # a share of a local remote, which commits would enter
            origin.at(path)("unshare")
            hgrc = layout.read(path / ".hg/hgrc")
        layout.write(path / ".hg/hgrc", f"%include {_INHERITED}\n{hgrc}")
    configure(origin, path, secret=secret)


def narrow(path: Path, patterns: Sequence[str]) -> None:
    """Make an empty share sparse."""
    layout.write(path / ".hg/sparse", "\n".join(["[include]", *patterns, ""]))
    requirements = sorted({*layout.requirements(path), "exp-sparse"})
    layout.write(path / ".hg/requires", "\n".join([*requirements, ""]))


def update(origin: Hg, share: Hg, node: str, config: Config | None = None) -> None:
    """Check out `node`, taking subrepositories from `origin` where it has them."""
    _share_subrepositories(origin, share, node)
    share("update", "--quiet", "--rev", node, config=config)


def _share_subrepositories(origin: Hg, share: Hg, node: str) -> None:
    """Otherwise hg downloads them, or if the remote is local, commits straight into it."""
    substate = share("cat", "--rev", node, "path:.hgsubstate", ok=None).text
    for path, revision in layout.parse_substate(substate).items():
        theirs, ours = origin.root / path, share.root / path
        is_inside = share.root.resolve() in ours.resolve().parents
        if is_inside and layout.is_checkout(theirs) and not os.path.lexists(ours):
            inner = make(origin.at(theirs), ours)
            configure(origin.at(theirs), ours, secret=False)
            _share_subrepositories(origin.at(theirs), inner, revision)


@contextmanager
def scratch_folder(repository: HgRepository, purpose: str) -> Iterator[Path]:
    """One for each purpose, so that the next use clears what a crash has left."""
    folder = repository.context.state / purpose
    with repository.context.lock(f"scratch-{purpose}"):
        delete_tree(folder)
        try:
            yield folder
        finally:
            delete_tree(folder)


@contextmanager
def scratch(repository: HgRepository, purpose: str, files: Collection[str] = ()) -> Iterator[Hg]:
    """A throwaway share with bookmarks of its own, of which an update writes only `files`."""
    with scratch_folder(repository, purpose) as folder:
        share = make(repository.hg, folder)
        # A file where the other side has a folder must be there too, for the clash to show.
        above = {folder for path in files for folder in ancestors(path) if folder}
        patterns = [f"re:{re.escape(path)}(?:/|$)" for path in (".hgsub", *files)]
        narrow(folder, patterns + [f"re:{re.escape(path)}$" for path in above])
        configure(repository.hg, folder, secret=True)
        yield share
