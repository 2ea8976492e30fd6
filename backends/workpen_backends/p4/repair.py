"""Mending the files that a power cut has emptied."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from workpen import Damage, Workspace, is_folder, read_json
from workpen_backends.p4 import settings
from workpen_backends.p4.create import Create, config_values
from workpen_backends.p4.repository import stored
from workpen_backends.p4.trash import saved_file


class Repair(Create):
    def damage(self, workspace: Workspace) -> Iterator[Damage]:
        """Our other files only spare a comparison or a conflict, so their loss is harmless."""
        saved = saved_file(workspace)
        if saved.exists() and not read_json(saved, {}):
            yield Damage(saved, saved.unlink)  # without it, `restore` works out what it can
        if is_folder(workspace.path):
            data = stored(workspace)
            for name in (data["config"], *[settings.LINKS_FILE] * ("links" in data)):
                if _is_lost(workspace.path / name):
                    yield Damage(workspace.path / name, partial(self._rewrite_settings, workspace))

    def _rewrite_settings(self, workspace: Workspace) -> None:
        data = stored(workspace)
        if _is_lost(config := workspace.path / data["config"]):
            settings.write(config, config_values(workspace))
        if "links" in data:
            self.ignore_links(workspace, data["links"])


def _is_lost(file: Path) -> bool:
    return not os.path.lexists(file) or file.lstat().st_size == 0
