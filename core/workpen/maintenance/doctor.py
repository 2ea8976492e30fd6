"""What `workpen doctor` reports."""

from typing import Any

from workpen.config import plugins, trust
from workpen.config import settings as config
from workpen.errors import DamagedRecord, WorkpenError
from workpen.store.project import Repository
from workpen.store.records import Record
from workpen.system.files import children
from workpen.system.process import redact


def backends() -> dict[str, str | None]:
    """Each installed backend, and what it lacks."""
    report = {}
    for name in plugins.installed():
        try:
            report[name] = plugins.load(name).missing()
        except WorkpenError as error:
            report[name] = str(error)
    return report


def examine(repository: Repository) -> dict[str, Any]:
    settings, store = repository.settings, repository.store
    origin = settings.lookup("backend")[1]
    keys = config.OPTIONS | config.backend_options(repository.backend_name)
    problems = list(filter(None, [plugins.load(repository.backend_name).missing()]))
    if trust.needed(repository.source, settings) and not trust.granted(repository.source, settings):
        problems.append(f"{config.REPOSITORY_FILE} is not approved; read it and run: workpen trust")
    for home in (*children(store.live), *children(store.trash)):
        try:
            Record.load(home)
        except DamagedRecord as error:
            problems.append(str(error))
    try:
        root = str(repository.root)
    except WorkpenError as error:
        root = ""
        problems.append(str(error))
    return {
        "source": str(repository.source),
        "backend": repository.backend_name,
        "why": f"set by {origin}" if settings["backend"] else "the innermost repository here",
        "root": root,
        "state": str(store.folder),
        "user_config": str(config.user_file()),
        "spares": sum(home.is_dir() for home in children(store.spares)),
        "settings": {key: _shown(key, *settings.lookup(key)) for key in keys},
        "problems": problems,
    }


def _shown(key: str, value: object, origin: str) -> dict[str, object]:
    if isinstance(value, str) and value:
        value = "***" if "password" in key else redact(value)
    return {"value": value, "origin": origin}
