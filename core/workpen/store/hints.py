"""Asking a repository's backend for what a person at a terminal needs."""

from workpen.backend.hints import Completing, Paging
from workpen.store.project import Project


class Hints:
    def __init__(self, project: Project) -> None:
        self._project = project

    def branches(self) -> list[str]:
        """For `--branch`."""
        with self._project.backend() as backend:
            return sorted(set(backend.branch_names())) if isinstance(backend, Completing) else []

    def bases(self) -> list[str]:
        """For `--base`."""
        with self._project.backend() as backend:
            revisions = sorted(backend.revision_names()) if isinstance(backend, Completing) else []
        workspaces = (record.workspace.name for record in self._project.store.ready())
        return list(dict.fromkeys(["fresh", "head", *workspaces, *revisions]))

    def pager(self) -> str | None:
        """The shell command that the user has chosen for the VCS, if any."""
        with self._project.backend() as backend:
            return backend.pager() if isinstance(backend, Paging) else None
