"""Merging and making commits in the object store, without a checkout."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from workpen_backends.git.runner import Git, lines

_NOBODY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "workpen"), ("EMAIL", "workpen@localhost"), ("DATE", "@1 +0000"))
}


class Outcome(NamedTuple):
    tree: str
    """With markers in the files that conflict."""
    stages: Sequence[str] = ()
    """The conflicts, as lines for `update-index --index-info`."""
    is_clean: bool = True

    @property
    def conflicts(self) -> set[str]:
        """Some conflicts, such as a folder that was split in two, name no file."""
        paths = {stage.partition("\t")[2] for stage in self.stages}
        return paths or (set() if self.is_clean else {"."})


class Commits:
    """Unless `is_final`, commits only serve a trial: they need no identity, and are not signed."""

    def __init__(self, git: Git, *, is_final: bool = False) -> None:
        self.git, self._is_final = git, is_final

    def make(
        self,
        tree: str,
        parents: Sequence[str],
        message: str = "trial",
        author: Mapping[str, str] | None = None,
    ) -> str:
        """`tree` may be a commit, which stands for its tree."""
        options = [option for parent in dict.fromkeys(parents) for option in ("-p", parent)]
        options += ["-S"] * (self._is_final and self.git.enabled("commit.gpgsign"))
        env = author if self._is_final else _NOBODY
        text = lines([message.rstrip("\n")])
        return self.git("commit-tree", f"{tree}^{{tree}}", *options, input=text, env=env).text

    def tree_of(self, commit: str) -> str:
        return self.git.recall("rev-parse", f"{commit}^{{tree}}").text

    def merge(self, ours: str, theirs: str, base: str | None = None) -> Outcome:
        if base:  # `--merge-base` needs git 2.40
            trial = Commits(self.git)
            ours, theirs = (trial.make(side, [base], side) for side in (ours, theirs))
        options = ("--write-tree", "-z", "--no-messages")
        merged = self.git("merge-tree", *options, ours, theirs, ok=(0, 1))
        tree, *stages = merged.fields
        return Outcome(tree, list(filter(None, stages)), merged.status == 0)

    def without_drivers(self) -> "Commits":
        """A merge driver that always keeps one side would make any change look present."""
        keys = (key for key in self.git.config if re.fullmatch(r"merge\..+\.driver", key))
        return Commits(self.git.configured(dict.fromkeys(keys, "false")))

    def changes_nothing(self, ours: str, theirs: str, base: str | None = None) -> bool:
        outcome = self.without_drivers().merge(ours, theirs, base)
        return outcome.is_clean and outcome.tree == self.tree_of(ours)

    def replay(self, commits: Sequence[str], onto: str) -> tuple[str, set[str]]:
        """As `git rebase`: the new tip, or the conflicts of the first commit that has any."""
        for commit in commits:
            parent, name, email, date, message = self._facts(commit)
            if parent == onto:
                onto = commit
                continue
            outcome = self.merge(onto, commit, parent)
            if outcome.conflicts:
                return onto, outcome.conflicts
            was_empty = self.tree_of(commit) == self.tree_of(parent)
            if was_empty or outcome.tree != self.tree_of(onto):
                author = {"NAME": name, "EMAIL": email, "DATE": date}
                author = {f"GIT_AUTHOR_{field}": value for field, value in author.items()}
                onto = self.make(outcome.tree, [onto], message, author)
        return onto, set()

    def _facts(self, commit: str) -> list[str]:
        options = ("--no-commit-header", "--max-count=1", "--date=raw")
        shown = self.git("rev-list", *options, "--format=%P%x00%an%x00%ae%x00@%ad%x00%B", commit)
        return os.fsdecode(shown.stdout).split("\0", 4)

    def differing(self, old: str, new: str) -> dict[str, str]:
        """Each path that differs, with its new mode: 000000 if it is gone."""
        if old == new:
            return {}
        raw = self.git.recall("diff-tree", "-r", "-z", "--no-renames", old, new).fields
        return {path: facts.split()[1] for facts, path in zip(raw[::2], raw[1::2], strict=True)}

    def listing(self, *revisions: str) -> list[str]:
        return self.git("rev-list", *revisions, "--").text.splitlines()
