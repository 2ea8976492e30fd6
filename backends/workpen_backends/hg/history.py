"""Which of a clone's commits exist nowhere else, and whether their content has landed."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from workpen import Work, Workspace
from workpen_backends.hg import layout, reverts
from workpen_backends.hg.remote import Remote
from workpen_backends.hg.repository import HgRepository, stored
from workpen_backends.hg.runner import Hg, literal, nodes, on_branch

SUMMARY = "{node|short} {desc|firstline}"

_SQUASH_CANDIDATES = 30


def made_in(root: Path) -> str:
    """A revision set of the commits that a clone has gained, apart from public or replaced ones."""
    return f"(not public() - obsolete() - ::{nodes(layout.inherited(root))})"


def unpushed(root: Path) -> str:
    """The same, less what the remote was seen to hold. Phases need not show that."""
    return f"({made_in(root)} - ::{nodes(on_remote(root))})"


def on_remote(root: Path) -> set[str]:
    seen = (layout.seen_on_remote(root, kind) for kind in ("branches", "bookmarks"))
    return {node for names in seen for found in names.values() for node in found}


def published(workspace: Workspace) -> list[str]:
    return [node for commits in stored(workspace).get("pushed", {}).values() for node in commits]


def goes_on(workspace: Workspace) -> bool:
    """Whether its branch had commits before the workspace was made."""
    return workspace.branch_state.reused or "fetched_as" in stored(workspace)


def own(workspace: Workspace) -> str:
    """A revision set of the commits that this workspace has made, and not been given or pulled."""
    began = workspace.fork if goes_on(workspace) else workspace.base
    bases = nodes([began, *stored(workspace).get("bases", ())])
    return f"(({unpushed(workspace.path)} + {nodes(published(workspace))}) - ::{bases})"


def current_branch(workspace: Workspace, clone: Hg, main: Hg) -> tuple[str, str | None]:
    """The name that the agent has given its work, if any, and if it is a named branch, "branch"."""
    root = clone.root
    named = layout.named_branch(root)
    if named != layout.named_branch(main.root) and not clone.node(
        f"{on_branch(named)} and ::id({workspace.fork})"
    ):
        return named, "branch"
    mark = layout.active_bookmark(root)
    is_own = mark and mark not in layout.bookmarks(main.root)
    return layout.read(root / ".hg/topic").strip() or (
        mark if is_own else str(workspace.branch)
    ), None


def held_by(main: Hg, commits: Iterable[str], *, apart_from: str | None = None) -> list[str]:
    """Those that the user has and would find again, without the bookmark `apart_from`."""
    marks = layout.bookmarks(main.root)
    own = nodes([marks.pop(apart_from or "", None)])
    named = f"(parents() + tag() + {nodes(marks.values())})"
    return main.log(f"{nodes(commits)} and (public() or ::{named} or (draft() - ::{own}))")


class History:
    def __init__(self, repository: HgRepository, workspace: Workspace, clone: Hg) -> None:
        self._repository = repository
        self._workspace = workspace
        self._main, self._clone = repository.hg, clone

    def at_risk(self, kept_tip: str | None = None) -> list[Work]:
        """The commits that would be lost with the clone, if a branch at `kept_tip` stayed."""
        workspace, clone = self._workspace, self._clone
        if layout.has_only_public_commits(clone.root):
            return []
        safe = [workspace.fork, kept_tip, *published(workspace)]
        made = clone.log(f"{unpushed(clone.root)} - ::{nodes(safe)}")
        if not made:
            return []
        safe += held_by(self._main, made, apart_from=self._our_bookmark)
        only_here = f"({unpushed(clone.root)} - ::{nodes(safe)})"
        risky = [head for head in clone.log(f"heads({only_here})") if not self._has_landed(head)]
        lines = clone.log(f"reverse({only_here} and ::{nodes(risky)})", SUMMARY) if risky else []
        return [Work("commit", line) for line in lines]

    def has_landed(self) -> bool:
        """Whether the workspace went beyond its fork, and all of that is on the main line."""
        clone = self._clone
        made = clone.log(f"heads((. + {made_in(clone.root)}) - ::id({self._workspace.fork}))")
        return bool(made) and all(map(self._has_landed, made)) and not self.is_backed_out()

    def is_backed_out(self) -> bool:
        """After a sync the clone no longer shows which commits were its own, but the merge does."""
        main, (before, result) = self._main, stored(self._workspace).get("last_merge", ("", ""))
        if not (result and main.log(f"id({result}) and ::.")):
            return False
        merge = reverts.Landed(main, f"only(id({result}), id({before}))", result, main, result)
        return bool(merge.reverted_from(main.checked_out()))

    def unmerged(self) -> list[str]:
        """Its own commits up to the checked-out one that the main checkout lacks."""
        made = self._clone.log(f"sort(::. and {own(self._workspace)})")
        merged = self._main.log(f"{nodes(made)} and ::parents()") if made else []
        return [node for node in made if node not in merged]

    @property
    def _our_bookmark(self) -> str | None:
        return self._workspace.branch if self._workspace.branch_state.ours else None

    @cached_property
    def _main_lines(self) -> list[tuple[Hg, str]]:
        """Where work lands: the main checkout, and the main line here and on the remote."""
        remote, marks = Remote(self._repository), layout.bookmarks(self._main.root)
        names = {"@", "main", "master"} - {self._workspace.branch}
        branches = {"default", layout.named_branch(self._main.root)}
        tips = nodes([*map(remote.known_tips().get, branches), *map(marks.get, names)])
        lines = [(hg, f"(parents() + {tips})") for hg in (self._main, *remote.mirror())]
        return lines + [(self._repository.clone(it), "parents()") for it in self._takers()]

    def _takers(self) -> list[Workspace]:
        """The workspaces that this one was merged into, unless they rely on this one in turn."""
        if not (ids := stored(self._workspace).get("merged_into")):
            return []
        live = {it.id: it for it in self._repository.context.live() if layout.is_marked(it)}

        def leads_back(key: str, seen: frozenset[str]) -> bool:
            onward = stored(live[key]).get("merged_into", {}).keys() - seen if key in live else ()
            return key == self._workspace.id or any(leads_back(it, seen | {key}) for it in onward)

        return [live[key] for key in ids if key in live and not leads_back(key, frozenset())]

    def _has_landed(self, tip: str) -> bool:
        for find in (self._by_id, self._by_content):
            for hg, heads in self._main_lines:
                if result := find(tip, hg, f"::{heads}"):
                    landed = reverts.Landed(self._clone, own(self._workspace), tip, hg, result)
                    later = hg.log(f"heads({heads} and id({result})::)")
                    return not any(map(landed.reverted_from, later))
        return False

    def _by_id(self, tip: str, hg: Hg, main_line: str) -> str | None:
        results = nodes([tip, stored(self._workspace).get("squashed", {}).get(tip)])
        return hg.node(f"{results} and {main_line}")

    def _by_content(self, tip: str, hg: Hg, main_line: str) -> str | None:
        """A commit of the main line that has the same files as `tip`, or the same changes."""
        clone = self._clone
        made = clone.log(f"::id({tip}) and {made_in(clone.root)} - ::id({self._workspace.fork})")
        merged = hg.log(f"{nodes(made)} and {main_line}")
        start = clone.node(f"::id({tip}) - ({nodes(made)} - {nodes(merged)})")
        files = literal(clone.status("--rev", start, "--rev", tip)) if start else []
        if not files:
            return None
        later = f"((id({start})::) - id({start})) and ({main_line} or public())"
        touching = hg("log", "--rev", later, "--template", r"{node}\0", "--removed", *files[:100])
        changes = touching.fields and _changes(clone, files, "--rev", str(start), "--rev", tip)
        if not changes:
            return None  # commits that cancel each other out have content that no diff shows
        for candidate in touching.fields[:_SQUASH_CANDIDATES]:
            spans = ("--rev", str(start), "--rev", candidate), ("--change", candidate)
            if any(_changes(hg, files, *span) == changes for span in spans):
                return candidate
        return None


def _changes(hg: Hg, files: list[str], *revisions: str) -> bytes:
    """A diff without its line numbers, which other changes to the same file would shift."""
    patch = hg("diff", "--git", "--unified=3", *revisions, *files).stdout
    return re.sub(rb"(?m)^@@ .*$", b"@@", patch)
