"""Running `check` on a checkout of its own, which holds exactly what is to be delivered."""

import os
import time
from pathlib import Path

from workpen.backend.delivery import Changes, Trial
from workpen.backend.names import argument
from workpen.delivery.journal import Delivery
from workpen.errors import CheckFailed, TimedOut
from workpen.model import Progress
from workpen.store.project import Project
from workpen.system import platform
from workpen.system.dependencies import copy_dependencies
from workpen.system.fingerprints import digest
from workpen.system.process import run
from workpen.system.variables import trial_variables

_LINES_IN_MESSAGE = 40


class Checker:
    def __init__(self, project: Project, delivery: Delivery, changes: Changes) -> None:
        self._project, self._delivery, self._changes = project, delivery, changes
        self.script: str = project.trusted("check")
        self.output = ""
        self._passed: object = None

    def check_out(self, subject: Changes | Trial) -> Path:
        """It gets its own copy of the workspace's dependencies, and of the files that stay."""
        workspace = self._changes.workspace
        folder = self._delivery.place_beside(workspace)
        began = time.time()
        subject.check_out(folder)
        wanted = {*self._changes.ignored(), *self._changes.scope.skip}
        copy_dependencies(workspace.path, folder, wanted, began)
        return folder

    def check_merged(self, trial: Trial) -> None:
        """Do nothing if the same files have passed already."""
        if not self.script:
            return
        content = f"{sorted(trial.paths)} {digest(str(self._delivery.stage(trial)))}"
        if content != self._passed:
            name = argument(self._changes.workspace.name)
            first = "" if trial.revision else "commit what you have merged, then "
            advice = f"To work on that there, {first}run: workpen sync {name}"
            self._run(trial, f" merged with {trial.into}", advice)
            self._passed = content

    def check_alone(self, changes: Changes) -> None:
        """The same for the work as it is, without the target's."""
        if self.script and (content := changes.diff((), None)) != self._passed:
            self._run(changes, "", "Mend that there, then try again")
            self._passed = content

    def _run(self, subject: Changes | Trial, how: str, advice: str) -> None:
        self._project.progress(Progress("checking"))
        workspace, folder = self._changes.workspace, self.check_out(subject)
        env = trial_variables(workspace, folder) | dict(self._changes.check_variables)
        # A file, because a daemon that the script leaves would keep a pipe open.
        with (self._delivery.folder / "check.log").open("w+b") as file:
            try:
                ended = run(
                    [*platform.SHELL, self.script],
                    cwd=folder,
                    env=env,
                    into=file.fileno(),
                    errors_into=file.fileno(),
                    ok=None,
                    label="check",
                    theirs=True,
                )
                why = ended.status and f"exit status {ended.status}"
            except TimedOut as error:
                why = str(error)
            file.seek(0)
            output = file.read().replace(os.fsencode(folder), os.fsencode(workspace.path))
        self.output = output.decode(errors="replace")
        if why:
            tail = self.output.splitlines()[-_LINES_IN_MESSAGE:]
            lines = [f"check failed ({why}) on {workspace.name}{how}", *tail, advice]
            raise CheckFailed("\n".join(lines), self.output)
