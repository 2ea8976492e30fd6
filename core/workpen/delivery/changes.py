"""Reading a workspace's changes, and refusing those that must not leave it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

from workpen.backend.base import IsolationBackend
from workpen.backend.delivery import Changes, Deliverable, Scope, Trial
from workpen.backend.diff import Diff
from workpen.backend.names import argument
from workpen.errors import Conflict, Refused, Unsupported, UsageError, log
from workpen.model import FILE_KINDS, Status, Work, summary
from workpen.safety import work
from workpen.store.folder_mark import require_folder
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.fingerprints import Snapshot


class Source:
    """The workspace that a command takes work from, as it is at the start of that command."""

    def __init__(
        self, record: Record, backend: IsolationBackend, verb: str, status: Status | None = None
    ) -> None:
        self.record, self.backend, self.workspace = record, backend, record.workspace
        self.name = self.workspace.name
        if not backend.overrides("changes"):
            raise Unsupported(f"the {self.workspace.backend} backend cannot {verb}")
        require_folder(record, backend)
        self.status = status or work.inspect(record, backend)
        self._files = {it.subject for it in self.status.work if it.kind in FILE_KINDS}
        self._before = Snapshot(self.workspace.path)

    def require_ready(self) -> None:
        if self.status.obstacles:
            raise Refused(
                f"{self.name} is not ready: {'; '.join(self.status.obstacles)}\n"
                f"Finish that first, in {self.workspace.path}"
            )

    def changes(self, folder: Path, *, into: Record | None = None, only_reads: bool) -> Changes:
        """The backend gets a scratch folder inside `folder`."""
        if into:
            self.require_comparable(into)
        if not only_reads:
            self._before.add(self._files)
        (folder / "scratch").mkdir()
        skip, target = work.excluded_files(self.workspace), into.workspace if into else None
        scope = Scope(target, skip, self.status.work, folder / "scratch", only_reads)
        return cast(Deliverable, self.backend).changes(self.workspace, scope)

    @contextmanager
    def reading(self, into: Record | None = None) -> Iterator[Changes]:
        with tempfile.TemporaryDirectory(prefix="workpen-") as folder:
            yield self.changes(Path(folder), into=into, only_reads=True)

    def require_comparable(self, other: Record) -> None:
        if other.workspace == self.workspace:
            raise UsageError(f"{self.name} is on both sides; name another workspace")
        if other.workspace.backend != self.workspace.backend:
            raise UsageError(f"{self.name} and {other.workspace.name} have different backends")
        require_folder(other, self.backend)

    def refuse_included(self, sent: Changes | Trial) -> None:
        """Included files are the user's own, often secrets. A base may have one committed too."""
        included = work.included_files(self.workspace) | work.includable(
            self.workspace, self.backend
        )
        if found := included and included.intersection(sent.added):
            raise Refused(
                f"the commits of {self.name} have what was copied in from the main checkout,"
                f" which must stay behind: {summary(sorted(found))}\n"
                "Take it out of those commits, then try again"
            )

    def require_message(self, changes: Changes, message: str | None) -> None:
        if changes.needs_commit and not (changes.message or message or "").strip():
            raise Refused(f"{self.name} has uncommitted work; commit it, or pass -m MESSAGE")

    def refuse_stranded(self, changes: Changes, verb: str) -> None:
        """Refuse if there is nothing to deliver only because a commit is no longer checked out."""
        for commit in (it for it in self.status.work if it.kind == "commit" and not changes.paths):
            if command := changes.way_back(commit.subject.split()[0]):
                raise Refused(
                    f"nothing was {verb}, because {self.name} has moved away from its commit"
                    f" {commit.subject}\nTo go back to it, run there: {command}"
                )

    def rewritten(self) -> set[str]:
        """The uncommitted files that an agent or a hook has written since `changes`."""
        return {path for path in self._before if not self._before.unchanged(path)}

    def refuse_rewritten(self) -> None:
        if paths := self.rewritten():
            raise Conflict(f"{self.name} changed during the check", paths, "Try again")

    def note_delivered(self, delivered: Sequence[Work]) -> None:
        rewritten = self.rewritten()
        work.note_delivered(self.workspace, [it for it in delivered if it.subject not in rewritten])
        self.record.save()

    def tell_what_stays(self) -> None:
        if reasons := work.inspect(self.record, self.backend).reasons:
            advice = f"see: workpen status {argument(self.name)}"
            log.warning("%s still holds %s; %s", self.name, "; ".join(reasons), advice)


@contextmanager
def opened(project: Project, record: Record, verb: str) -> Iterator[Source]:
    with project.backend(record) as backend:
        yield Source(record, backend, verb)


def diff(project: Project, record: Record, against: Record | None, paths: Sequence[str]) -> Diff:
    with opened(project, record, "diff") as source, ExitStack() as stack:
        other = None
        if against:
            source.require_comparable(against)
            other = stack.enter_context(Source(against, source.backend, "diff").reading())
        return Diff(stack.enter_context(source.reading()).diff(paths, other))
