"""Which of a workspace's commits exist nowhere else, and whether their content has landed."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from workpen import Work, Workspace, overlapping
from workpen_backends.git import layout
from workpen_backends.git.commits import Commits
from workpen_backends.git.earlier_merges import EarlierMerges
from workpen_backends.git.remote import FRESH, Remote
from workpen_backends.git.repository import GitRepository, stored
from workpen_backends.git.runner import Git, lines

_OWN_REFS = ("refs/worktree", "refs/bisect", "refs/rewritten")
_REF_STORES = ("reftable", "packed-refs")
_MOVE = re.compile(r"(?m)^[0-9a-f]{40,} ([0-9a-f]{40,}) [^>\n]*> \d+ [+-]\d+\t?(.*)$")
"""A line of a reflog's file, as git-update-ref(1) describes it."""
_MADE = re.compile(r"commit|cherry-pick|revert|am\b")
_LEFT = ("checkout:", "reset:")
_PASSIVE = re.compile(r"^(checkout|reset|clone|workpen):|^(merge|pull).*: Fast-forward")
_SQUASH_CANDIDATES = 30


class Reflog:
    """Where one checkout's HEAD is and has been."""

    def __init__(self, git: Git, head: str | None = None) -> None:
        """Give `head` if it is known already."""
        assert git.git_dir
        self._git, self._git_dir, self._head = git, git.git_dir, head

    @cached_property
    def head(self) -> str | None:
        return self._head or self._git.commit("HEAD")  # which raises if git is broken

    @cached_property
    def branch(self) -> str | None:
        name = layout.head(self._git_dir) if self.head else ""
        return name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else None

    @cached_property
    def moves(self) -> list[tuple[str, str]]:
        """Each commit that HEAD went to and the reason, oldest first."""
        with suppress(OSError):
            if moves := _MOVE.findall(os.fsdecode((self._git_dir / "logs/HEAD").read_bytes())):
                return [(commit, why) for commit, why in moves if commit.strip("0")]
        if not self.head:
            return []
        log = self._git("log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--").text
        return [entry.partition(" ")[::2] for entry in reversed(log.split("\n")) if entry]

    @cached_property
    def own_refs(self) -> list[str]:
        """Most worktrees have no file in which one of these could be."""
        if not any(os.path.exists(self._git_dir / it) for it in (*_OWN_REFS, *_REF_STORES)):
            return []
        return self._git("for-each-ref", "--format=%(objectname)", *_OWN_REFS).text.split()

    @property
    def committed(self) -> bool:
        return any(_MADE.match(why) for _, why in self.moves)

    @property
    def made(self) -> set[str]:
        return {commit for commit, why in self.moves if not _PASSIVE.search(why)}

    @property
    def checked_out(self) -> set[str]:
        """The branches and revisions that HEAD was switched or renamed to."""
        reasons = (why for _, why in self.moves if why.startswith(("checkout:", "Branch: renamed")))
        return {why.rpartition(" to ")[2].removeprefix("refs/heads/") for why in reasons}

    @property
    def is_untouched_clone(self) -> bool:
        """Whether this is a clone in which nothing was ever done but to check commits out."""
        reasons = [why for _, why in self.moves]
        return (
            bool(reasons)
            and reasons[0].startswith("clone:")
            and all(why.startswith(_LEFT) for why in reasons[1:])
        )

    @property
    def tips(self) -> list[str]:
        """HEAD, and the commits made here that HEAD has since left, unless they were rewritten."""
        made = self.made
        left: dict[str, None] = {}
        for step, (after, why) in enumerate(self.moves[1:]):
            before = self.moves[step][0]
            following = self.moves[step + 2][1] if step + 2 < len(self.moves) else ""
            redone = why.startswith("reset:") and following.startswith("commit")
            if why.startswith(_LEFT) and before in made and not redone:
                left[before] = None
            left.pop(after, None)
        return [*filter(None, [self.head]), *self.own_refs, *left]


def shared_base(workspace: Workspace) -> list[str]:
    """The base, and what it was synced with, if not its own. That stays so if it is rewritten."""
    is_shared = stored(workspace)["base_is_shared"] and not workspace.branch_state.reused
    synced = list(stored(workspace).get("shared", ()))
    if request := stored(workspace).get("request"):
        synced.append(request["head"])
    return [workspace.base, *synced] if is_shared else synced


class History:
    def __init__(
        self, repository: GitRepository, workspace: Workspace, main: str | None = None
    ) -> None:
        """`main` is the main checkout's commit, if that is known already."""
        self._main = main
        self._alone: dict[frozenset[str], list[str]] = {}
        self._repository = repository
        self._workspace = workspace
        self._git = repository.git

    def at_risk(self, tips: Collection[str]) -> list[Work]:
        """The commits that would go with the workspace and its branch."""
        if not self._only_here(tips):
            return []
        alone = (tip for tip in set(tips) if self._only_here([tip]))
        risky = [tip for tip in alone if not self._has_content_landed(tip)]
        return [Work("commit", line) for line in self._only_here(risky)]

    def has_landed(self, tips: Collection[str]) -> bool:
        return all(any(self._is_in(tip, target) for target in self._targets) for tip in set(tips))

    def unmerged(self, head: str) -> tuple[int, bool]:
        """How many of its own commits the main line lacks, and whether a remote has them all."""
        facts = stored(self._workspace)
        theirs = [self._workspace.fork, *facts.get("bases", ()), *self._targets, *self._copied]
        own = only_in(self._git, [head], theirs, [])
        if not own or self._only_here([head]):
            return len(own), False
        sent = [facts["request"]["head"]] if "request" in facts else []
        sent += self._repository.pushed
        return len(own), not only_in(self._git, [head], theirs + sent, ["--remotes"])

    def _is_in(self, tip: str, target: str) -> bool:
        with self._scratch() as commits:
            earlier = EarlierMerges(self._repository, self._workspace, commits, tip, target)
            is_merged = self._git.is_ancestor(tip, target) or earlier.copied == [tip]
            return (is_merged or self._was_squashed(tip, target)) and earlier.are_whole

    @cached_property
    def _copied(self) -> list[str]:
        """The tips that a merge has copied whole, to a place that still has the copy."""
        merges = [it for it in stored(self._workspace).get("landed", ()) if it["is_whole"]]
        copies = (
            it for it in merges if it["result"] != it["tip"] and self._git.commit(it["result"])
        )
        return [it["tip"] for it in copies if not self._beyond([it["result"]], [])]

    @contextmanager
    def _scratch(self) -> Iterator[Commits]:
        with tempfile.TemporaryDirectory() as objects:
            self._repository.make_scratch_objects(Path(objects))
            yield Commits(self._git.writing_to(Path(objects)))

    def _only_here(self, tips: Collection[str]) -> list[str]:
        held = [*shared_base(self._workspace), *self._repository.pushed]
        if (key := frozenset(tips)) <= set(held):
            return []
        if key not in self._alone:
            self._alone[key] = self._beyond(key, held + self._copied)
        return self._alone[key]

    def _beyond(self, tips: Collection[str], held: list[str]) -> list[str]:
        workspace = self._workspace
        own = [] if workspace.branch_state.stays else [f"--exclude={workspace.branch}"]
        holders = [*own, "--branches", "--tags", "--remotes", f"--glob={FRESH}*"]
        return only_in(self._git, tips, [*held, *filter(None, [self._main_head])], holders)

    @cached_property
    def _main_head(self) -> str | None:
        own = self._workspace.branch
        is_on_own = own and layout.head(self._repository.main_git_dir) == f"refs/heads/{own}"
        return None if is_on_own else self._main or self._git.commit("HEAD")

    @cached_property
    def _targets(self) -> list[str]:
        """Where work lands: the main checkout, and the default branch here and on the remote."""
        remote = Remote(self._repository)
        tracking = remote.default_refs()
        names = [ref.removeprefix(f"refs/remotes/{remote.name}/") for ref in tracking]
        local = {f"refs/heads/{name}" for name in (*names, "main", "master")}
        local.discard(f"refs/heads/{self._workspace.branch}")
        found = [
            self._main_head,
            *self._git.commits(*tracking, FRESH, *local, *remote.receiver_refs()),
        ]
        return list(dict.fromkeys(filter(None, found)))

    def _has_content_landed(self, tip: str) -> bool:
        return any(self._was_squashed(tip, target) for target in self._targets)

    def _was_squashed(self, tip: str, target: str) -> bool:
        """Merging `tip` would change nothing, now or just after an earlier commit of `target`."""
        git, differing = self._git, Commits(self._git).differing
        fork = git.recall("merge-base", tip, target).text
        # Commits that cancel each other out have content that no merge shows.
        if not (fork and overlapping(differing(fork, tip), differing(fork, target))):
            return False
        conflicts = self._merge_changes(tip, target)
        if not conflicts:
            return conflicts is None
        paths = [f":(literal){path}" for path in conflicts[:100]]
        later = git("rev-list", "--reverse", f"{fork}..{target}", "--", *paths).text.split()
        return any(self._merge_changes(tip, step) is None for step in later[:_SQUASH_CANDIDATES])

    def _merge_changes(self, tip: str, target: str) -> list[str] | None:
        """None if the merge leaves `target` as it is; otherwise the files that conflict, if any."""
        with self._scratch() as commits:
            outcome = commits.without_drivers().merge(target, tip)
            is_same = outcome.is_clean and outcome.tree == commits.tree_of(target)
        return None if is_same else sorted(outcome.conflicts)


def only_in(
    git: Git, tips: Collection[str], held: Sequence[str], holders: Sequence[str]
) -> list[str]:
    """One line for each commit that `tips` reach, and neither `held` nor `holders` do."""
    if not tips:
        return []
    revisions = lines([*tips, *(f"^{commit}" for commit in held)])
    listing = git(
        *("rev-list", "--no-commit-header", "--format=%h %s"),
        *("--ignore-missing", "--stdin", "--not", *holders),
        input=revisions,
    )
    return listing.text.split("\n") if listing.text else []
