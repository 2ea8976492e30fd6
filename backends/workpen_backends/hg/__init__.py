"""Mercurial: a share with a bookmark of its own."""

import importlib.util
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from workpen import (
    Bulk,
    Context,
    Delivery,
    IsolationBackend,
    Status,
    Unsupported,
    UsageError,
    Workspace,
    request_number,
)
from workpen_backends.hg import branches as bookmarks
from workpen_backends.hg import create as checkout
from workpen_backends.hg import layout
from workpen_backends.hg import trash as keeping
from workpen_backends.hg import work as inspection
from workpen_backends.hg.remote import Remote
from workpen_backends.hg.repository import Repository


class MercurialBackend(IsolationBackend):
    options: ClassVar[Mapping[str, str | bool | int]] = {"secret": True}

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._repository = Repository(context)

    @classmethod
    def find_root(cls, start: Path) -> Path | None:
        return layout.main_checkout(start)

    @classmethod
    def private_folder(cls, root: Path) -> Path | None:
        return root / ".hg" if layout.is_checkout(root) else None

    @classmethod
    def missing(cls) -> str | None:
        if importlib.util.find_spec("hglib") is None:
            return "the Mercurial backend needs python-hglib; run: pip install 'workpen[hg]'"
        return None if shutil.which("hg") else "hg is not on PATH; install Mercurial 6.3 or newer"

    def resolve(self, base: str) -> str:
        if request_number(base) is not None:
            raise Unsupported("Mercurial has no pull requests; give fresh, head or a revision")
        hg, inside = self._repository.hg, self.context.inside
        if base == "fresh":
            node = Remote(self._repository).fresh() or hg.node(".")
        else:
            here = hg.at(inside.path) if inside else hg
            revision = "." if base == "head" else base
            found = here("log", f"--rev={revision}", "--template", r"{node}\0", ok=None)
            if len(found.fields) != 1 or found.fields[0] == "f" * 40:  # the working directory
                why = f" ({found.stderr.strip()})" if found.stderr else ""
                raise UsageError(f"{base!r} is not one commit{why}; give fresh, head or a revision")
            node = found.fields[0]
        if node is None or node == layout.NULL:
            raise UsageError(f"{self.context.source} has no commit checked out; commit or update")
        return node

    def plan(self, workspace: Workspace, reuse: bool) -> None:
        bookmarks.plan(self._repository, workspace, reuse)

    def create(self, workspace: Workspace) -> None:
        checkout.create(self._repository, workspace)
        self.ran_hooks = checkout.has_update_hooks(self._repository)

    def inspect(self, workspace: Workspace) -> Status:
        return inspection.inspect(self._repository, workspace)

    def remove(self, workspace: Workspace) -> None:
        bookmarks.drop(self._repository, workspace)

    def recognises(self, workspace: Workspace) -> bool:
        return layout.is_marked(workspace)

    def close(self) -> None:
        self._repository.hg.runner.close()

    def relink(self, workspace: Workspace) -> None:
        if self.recognises(workspace):
            checkout.relink(self._repository, workspace)

    def save(self, workspace: Workspace) -> None:
        keeping.save(self._repository, workspace)

    def restore(self, workspace: Workspace) -> None:
        keeping.restore(self._repository, workspace)

    def discard(self, workspace: Workspace) -> None:
        keeping.discard(workspace)

    def bulk(self, workspace: Workspace) -> Bulk:
        return keeping.bulk(self._repository, workspace)

    def refill(self, workspace: Workspace, files: Sequence[str]) -> None:
        keeping.refill(self._repository, workspace, files)

    def spare_key(self) -> str:
        return checkout.spare_key(self._repository)

    def prepare(self, spare: Workspace) -> Iterable[str]:
        checkout.prepare(self._repository, spare)
        return ()

    def adopt(self, workspace: Workspace, spare: Workspace) -> None:
        checkout.adopt(self._repository, workspace, spare)
        self.ran_hooks = checkout.has_update_hooks(self._repository)

    def diff(self, workspace: Workspace, skip: Collection[str]) -> bytes:
        from workpen_backends.hg import delivery

        return delivery.diff(self._repository, workspace, skip)

    def merge(
        self, workspace: Workspace, skip: Collection[str], message: str | None, squash: bool
    ) -> Delivery:
        from workpen_backends.hg import merge as merging

        return merging.merge(self._repository, workspace, skip, message, squash)

    def publish(self, workspace: Workspace, skip: Collection[str], message: str | None) -> Delivery:
        from workpen_backends.hg import delivery

        return delivery.publish(self._repository, workspace, skip, message)
