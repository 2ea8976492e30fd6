"""What `workpen doctor` reports."""

from typing import Any

from workpen.config import plugins, trust
from workpen.config.settings import OPTIONS, REPOSITORY_FILE, backend_options, user_file
from workpen.errors import DamagedRecord, WorkpenError
from workpen.safety import hooks
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.files import children
from workpen.system.process import redact


def examine(project: Project) -> dict[str, Any]:
    settings, store = project.settings, project.store
    origin = settings.lookup("backend")[1]
    keys = OPTIONS | backend_options(project.backend_name)
    lacking = plugins.load(project.backend_name).missing()
    problems = [lacking] if lacking else []
    if trust.needed(project.source, settings) and not trust.granted(project.source, settings):
        problems.append(f"{REPOSITORY_FILE} is not approved; read it and run: workpen trust")
    for key in trust.lowered(settings):
        if trust.at_least_the_users(project.source, settings, key) != settings[key]:
            problems.append(f"{REPOSITORY_FILE} lowers {key}; to allow that, run: workpen trust")
    folders = []
    for home in (*children(store.live), *children(store.trash)):
        try:
            if record := Record.load(home):
                folders.append(record.workspace.path)
        except DamagedRecord as error:
            problems.append(str(error))
    try:
        root = str(project.root)
        if not lacking:
            with project.backend() as backend:
                problems += hooks.warnings(backend, [*folders, project.root])
    except WorkpenError as error:
        root = ""
        problems.append(str(error))
    return {
        "source": str(project.source),
        "backend": project.backend_name,
        "why": f"set by {origin}" if settings["backend"] else "the innermost repository here",
        "root": root,
        "state": str(store.folder),
        "janitor_log": str(store.janitor_log),
        "user_config": str(user_file()),
        "spares": sum(home.is_dir() for home in children(store.spares)),
        "settings": {key: _shown(key, *settings.lookup(key)) for key in keys},
        "problems": problems,
    }


def _shown(key: str, value: object, origin: str) -> dict[str, object]:
    if isinstance(value, str) and value:
        value = "***" if "password" in key else redact(value)
    return {"value": value, "origin": origin}
