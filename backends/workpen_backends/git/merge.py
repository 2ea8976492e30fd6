"""Merging into the main checkout: worked out in memory, then checked out in one step."""

import os
from collections.abc import Collection

from workpen import Conflict, Delivery, Refused, UsageError, Workspace, ancestors, overlapping
from workpen_backends.git import layout, status, work
from workpen_backends.git.delivery import Deliver
from workpen_backends.git.gitpython import Plumbing
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import GitRepository
from workpen_backends.git.runner import lines


class Merge(Deliver):
    def merge(
        self, workspace: Workspace, skip: Collection[str], message: str | None, squash: bool
    ) -> Delivery:
        main = _MainCheckout(self)
        tip = self.commit_all(workspace, skip, message, try_out=main.merged_beside_edits)
        tree = main.merged_beside_edits(tip)
        if self.git.is_ancestor(tip, main.head) or (squash and tree == main.tree_of(main.head)):
            return Delivery(f"{workspace.name} has nothing to merge")
        if squash:
            result = main.squashed(workspace, tip, tree, message)
        else:
            result = main.joined(tip, f"Merge branch '{workspace.branch}'")
        # The only step that writes to the user's checkout. It never overwrites an edit.
        self.git(
            *("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore"),
            *("--no-squash", "--no-verify-signatures", result),
            finish=True,
        )
        return Delivery(f"merged {workspace.name} as {result[:12]}")


class _MainCheckout:
    """Commits for the main checkout, made without touching it."""

    def __init__(self, repository: GitRepository) -> None:
        self._repository, self._git = repository, repository.git
        self._root = repository.context.source
        git_dir = layout.git_dir(self._root)
        if git_dir is None or self._git.enabled("core.bare"):
            raise UsageError(
                "a bare repository has no checkout to merge into; use: workpen publish"
            )
        if busy := work.operations(git_dir):
            raise Refused(f"the main checkout is in the middle of {busy[0].subject}; finish that")
        self._plumbing = Plumbing(repository, self._root, git_dir, git_dir / "index")
        self.head = self._plumbing("rev-parse", "--verify", "HEAD").text

    def tree_of(self, commit: str) -> str:
        return self._plumbing("rev-parse", f"{commit}^{{tree}}").text

    def joined(self, other: str, message: str) -> str:
        if self._git.is_ancestor(other, self.head):
            return self.head
        if self._git.is_ancestor(self.head, other):
            return other
        return self._commit(self._merged_tree(other), [self.head, other], message)

    def squashed(self, workspace: Workspace, tip: str, tree: str, message: str | None) -> str:
        """Other people's commits that `fresh` brought along are merged, and keep their identity."""
        upstream = Remote(self._repository).last_known_tip() or self.head
        theirs = self._plumbing("merge-base", tip, upstream, ok=(0, 1)).text or self.head
        onto = self.joined(theirs, "Merge the remote's default branch")
        if tree == self.tree_of(onto):
            return onto
        subjects = self._plumbing("log", "--reverse", "--format=* %s", f"{onto}..{tip}").text
        return self._commit(tree, [onto], message or f"Squash {workspace.name}\n\n{subjects}")

    def merged_beside_edits(self, tip: str) -> str:
        """The result of merging `tip`, if it can be checked out beside the user's edits."""
        tree = self._merged_tree(tip)
        options = ("-r", "-z", "--name-status", "--no-renames")
        listing = self._plumbing("diff-tree", *options, self.head, tree).fields
        touched = dict(zip(listing[1::2], listing[::2], strict=True))
        folders = {folder for path in touched for folder in ancestors(path)}
        edited = [path for _, path in status.changes(self._git) if path[-1] != "/"]
        overlap = overlapping([*edited, *status.hidden_edits(self._git)], touched)
        added = (path for path, how in touched.items() if how == "A" and path not in folders)
        overlap |= {path for path in added if os.path.lexists(self._root / path)}
        if overlap:
            raise Conflict("nothing was merged, because you have uncommitted edits to", overlap)
        return tree

    def _merged_tree(self, other: str) -> str:
        options = ("--write-tree", "-z", "--name-only", "--no-messages")
        merged = self._plumbing("merge-tree", *options, self.head, other, ok=(0, 1))
        tree, *conflicts = merged.fields
        if merged.status:
            raise Conflict("nothing was merged, because these files conflict", conflicts)
        return tree

    def _commit(self, tree: str, parents: list[str], message: str) -> str:
        options = [option for parent in parents for option in ("-p", parent)]
        options += ["-S"] * self._git.enabled("commit.gpgsign")
        return self._git("commit-tree", tree, *options, input=lines([message])).text
