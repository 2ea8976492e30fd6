"""What `workpen doctor` reports, and repairs."""

from typing import Any

from workpen.backend import names
from workpen.config import plugins, trust
from workpen.config.settings import OPTIONS, REPOSITORY_FILE, backend_options, user_file
from workpen.delivery import journal
from workpen.errors import WorkpenError
from workpen.lifecycle import repair
from workpen.safety import hooks
from workpen.store.project import Project
from workpen.store.records import Record, holds_files, is_lost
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
    for checkout in journal.half_done(project):
        problems.append(f"a merge or sync in {checkout} is half done; run: workpen doctor --repair")
    folders = []
    for home in (*children(store.live), *children(store.trash)):
        try:
            if record := Record.load(home):
                folders.append(record.workspace.path)
                problems += _damage(project, record)
            elif holds_files(home):
                problems.append(f"{home} has lost its record; run: workpen doctor --repair")
        except WorkpenError as error:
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


def _damage(project: Project, record: Record) -> list[str]:
    if not _is_at_rest(project, record):
        return []
    with project.backend(record, checked=False) as backend:
        found = repair.find(backend, record)
    return [f"{it.file} is empty or missing; run: workpen doctor --repair" for it in found]


def mend_all(project: Project) -> None:
    store = project.store
    for home in (*children(store.live), *children(store.trash)):
        if is_lost(home):
            with store.claim(home.name):
                if is_lost(home):  # or else a create was only writing its first record
                    repair.set_aside(store, home)
    for listed in (*store.records(store.trash), *store.records(store.live)):
        with store.claim(names.key(listed.workspace.name)):
            if (record := Record.load(listed.home)) and _is_at_rest(project, record):
                with project.backend(record) as backend:
                    repair.mend(backend, record)


def _is_at_rest(project: Project, record: Record) -> bool:
    return record.state in ("ready", "trashed") and record.store == str(project.store.folder)


def _shown(key: str, value: object, origin: str) -> dict[str, object]:
    if isinstance(value, str) and value:
        value = "***" if "password" in key else redact(value)
    return {"value": value, "origin": origin}
