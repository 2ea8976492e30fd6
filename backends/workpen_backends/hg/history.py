"""Which of a workspace's commits nothing else leads to, and whether their content has landed."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from workpen import Work, WorkpenError, Workspace
from workpen_backends.hg import layout
from workpen_backends.hg.repository import HgRepository, stored
from workpen_backends.hg.runner import literal, nodes

JOURNAL = ".hg/namejournal"
SUMMARY = "{node|short} {desc|firstline}"

_COMMITTING = re.compile(r"\b(ci|commit|graft|import|backout|tag|qfinish)\b")
_SQUASH_CANDIDATES = 30


class UnreadableJournal(WorkpenError):
    """The journal is cut short, or has a format that we do not know."""


def visited(root: Path) -> set[str]:
    """The commits that a checkout has been on. `nodes` skips those that were since rewritten."""
    return {node for _, new in _moves(root) for node in new.split(",")} - {layout.NULL}


def has_committed(root: Path) -> bool:
    """Whether a commit was made in this checkout, which may have moved by updates alone."""
    return any(_COMMITTING.search(command) for command, _ in _moves(root))


def _moves(root: Path) -> list[tuple[str, str]]:
    """Each command that moved the checkout, with the nodes that it moved to."""
    if not (root / JOURNAL).exists():
        return []
    # A version, then entries of time, user, command, kind, name, old nodes and new nodes.
    text = layout.read(root / JOURNAL)
    if not re.fullmatch(r"0\0(([^\0\n]*\n){5}[0-9a-f,]+\n[0-9a-f,]+\0)*", text):
        raise UnreadableJournal(f"{root / JOURNAL} is damaged, so commits may be overlooked")
    entries = (entry.split("\n") for entry in text.split("\0")[1:-1])
    return [(entry[2], entry[6]) for entry in entries if entry[3] == "wdirparent"]


def pushed(root: Path) -> dict[str, list[str]]:
    """What the remote was seen to hold. Phases do not show that on a non-publishing one."""
    seen = layout.seen_on_remote(root, "branches") | layout.seen_on_remote(root, "bookmarks")
    return {name: sorted(tips) for name, tips in seen.items()}


class History:
    def __init__(
        self, repository: HgRepository, workspace: Workspace, bookmarks: Mapping[str, str]
    ) -> None:
        self._repository = repository
        self._workspace = workspace
        self._bookmarks = bookmarks
        self._hg = repository.hg
        self._fork = workspace.fork

    def at_risk(self, tips: Collection[str]) -> list[Work]:
        """The commits that nobody would find again without the workspace and its bookmark."""
        if set(tips) <= {self._fork}:
            return []
        heads = self._hg.log(f"heads({self._only_here(tips)})")
        risky = [head for head in heads if not self._has_content_landed(head)]
        lines = self._hg.log(f"reverse({self._only_here(risky)})", SUMMARY) if risky else []
        return [Work("commit", line) for line in lines]

    def has_landed(self, tips: Collection[str]) -> bool:
        """Whether the workspace went beyond its fork, and all of that is on the main line."""
        if set(tips) <= {self._fork}:
            return False
        made = f"only({nodes(tips)}, id({self._fork}))"
        pending = self._hg.log(f"heads({made}) - (::{self._targets})")
        return bool(self._hg.node(made)) and all(map(self._has_content_landed, pending))

    def _only_here(self, tips: Collection[str]) -> str:
        workspace = self._workspace
        stays = workspace.branch_state.stays
        held = {node for name, node in self._bookmarks.items() if stays or name != workspace.branch}
        noted = stored(workspace).get("pushed", {})
        for seen in (noted, pushed(workspace.path), pushed(self._hg.root)):
            held.update(*seen.values())
        # The fork is the user's own commit, or the remote's, even after they have rewritten it.
        holders = f"{nodes([self._fork, *held])} + {self._targets} + tag()"
        return f"(only({nodes(tips)} - obsolete(), {holders}) - public())"

    @cached_property
    def _targets(self) -> str:
        """Where work lands: the main checkout, and the main line here and on the remote."""
        names = {"@", "main", "master"} - {self._workspace.branch}
        tips = [self._repository.context.last_known_tip, *map(self._bookmarks.get, names)]
        return f"(parents() + {nodes(tips)})"

    def _has_content_landed(self, tip: str) -> bool:
        """Whether a commit of the main line has the same files as `tip`, or the same changes."""
        hg = self._hg
        squash = stored(self._workspace).get("squashed", {}).get(tip)
        if squash and hg.log(f"id({squash}) and ::{self._targets}"):
            return True
        start = hg.node(f"::id({tip}) and ::({self._targets} + id({self._fork}))")
        files = literal(hg.status("--rev", start, "--rev", tip)) if start else []
        changes = self._changes(files, "--rev", str(start), "--rev", tip) if files else b""
        if not changes:
            return False  # commits that cancel each other out have content that no diff shows
        later = f"((id({start})::) - (::id({tip}))) and (::{self._targets} or public())"
        touching = hg("log", "--rev", later, "--template", r"{node}\0", "--removed", *files[:100])
        return any(
            not self._changes(files, "--rev", tip, "--rev", candidate)
            or self._changes(files, "--change", candidate) == changes
            for candidate in touching.fields[:_SQUASH_CANDIDATES]
        )

    def _changes(self, files: list[str], *revisions: str) -> bytes:
        """A diff without its line numbers, which other changes to the same file would shift."""
        patch = self._hg("diff", "--git", "--unified=3", *revisions, *files).stdout
        return re.sub(rb"(?m)^@@ .*$", b"@@", patch)
