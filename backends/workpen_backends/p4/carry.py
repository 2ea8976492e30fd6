"""Copying unsubmitted work into a new workspace."""

from collections.abc import Collection
from dataclasses import replace

from workpen import Refused, Workspace, mirror, summary
from workpen_backends.p4 import changes, filetypes, open_files, work
from workpen_backends.p4.create import Create
from workpen_backends.p4.landing import refuse_integrations


class Carry(Create):
    def carry(self, workspace: Workspace, skip: Collection[str]) -> None:
        """An exclusive file stays open where it is, so here it is edited without being opened."""
        here = self._here
        # With another `home`, no file is taken for unchanged by the new workspace's fingerprints.
        as_workspace = replace(workspace, path=here.root, home=workspace.home / "none")
        found = work.read(here, as_workspace)
        if unresolved := sorted(path for path, file in found.opened.items() if file.unresolved):
            raise Refused(f"resolve these before they are carried along: {summary(unresolved)}")
        refuse_integrations(here.name, found.opened.values(), "copy")
        carried = changes.collect(found, as_workspace, skip)
        mirror(here.root, workspace.path, [change.path for change in carried])
        opened = (it for it in carried if it.path in found.opened)
        wanted = {it.path: it.how for it in opened if not filetypes.is_exclusive(it.how.type)}
        open_files.arrange(self.client(workspace), wanted)
