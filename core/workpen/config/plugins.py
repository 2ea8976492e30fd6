"""Finding backends by their entry points, and loading each only when it is needed.

Importing stevedore takes a seventh of a quick command's time. So its list of entry points is
cached until a folder with packages changes, and the built-in backends are imported without it.
"""

import os
import sys
import zlib
from contextlib import suppress
from functools import cache
from importlib import import_module

from platformdirs import user_cache_path

from workpen.backend.base import IsolationBackend
from workpen.errors import BackendUnavailable, ConfigError
from workpen.system.files import read_json, write_json

GROUP = "workpen.backends"
_BUILT_IN = "workpen_backends."


@cache
def _entry_points() -> list[tuple[str, str]]:
    """Each backend's name, and the `module:class` that it stands for."""
    folders = [[it, os.stat(it or ".").st_mtime_ns] for it in sys.path if _has_packages(it)]
    environment = zlib.crc32(os.fsencode(sys.prefix))
    file = user_cache_path("workpen", appauthor=False) / f"backends-{environment:x}.json"
    with suppress(OSError):
        if (cached := read_json(file, {})).get("folders") == folders:
            return list(cached["entries"])
    from stevedore import NamedExtensionManager

    found = NamedExtensionManager[object](GROUP, names=[]).list_entry_points()
    entries = [(entry.name, entry.value) for entry in found]
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        write_json(file, {"folders": folders, "entries": entries})
    return entries


def _has_packages(entry: str) -> bool:
    """A program's own folder is on the path too, and changes all the time."""
    if not os.path.isdir(entry or "."):
        return os.path.exists(entry)
    with suppress(OSError):
        return any(name.endswith(("-info", ".egg-link")) for name in os.listdir(entry or "."))
    return False


def installed() -> list[str]:
    return sorted({name for name, _ in _entry_points()})


def third_party() -> list[str]:
    return sorted({name for name, target in _entry_points() if not target.startswith(_BUILT_IN)})


def lacking() -> dict[str, str | None]:
    """What each installed backend lacks on this machine, if anything."""
    report = {}
    for name in installed():
        try:
            report[name] = load(name).missing()
        except BackendUnavailable as error:
            report[name] = str(error)
    return report


@cache
def load(name: str) -> type[IsolationBackend]:
    targets = [target for other, target in _entry_points() if other == name]
    if not targets:
        raise ConfigError(f"there is no backend {name!r}; installed are: {', '.join(installed())}")
    if len(targets) > 1:
        raise _unavailable(name, "is offered by {}; uninstall all but one")
    module, _, attribute = targets[0].partition(":")
    is_built_in = module.startswith(_BUILT_IN)
    plugin = getattr(import_module(module), attribute) if is_built_in else _load_plugin(name)
    if not (isinstance(plugin, type) and issubclass(plugin, IsolationBackend)):
        raise _unavailable(name, "from {} is not an IsolationBackend")
    return plugin


def _load_plugin(name: str) -> object:
    from stevedore import NamedExtensionManager

    def fail(_manager: object, _entry: object, error: BaseException) -> None:
        raise _unavailable(name, "from {} cannot be loaded: {}", error) from error

    manager = NamedExtensionManager[object](GROUP, names=[name], on_load_failure_callback=fail)
    return manager[name].plugin


def _unavailable(name: str, template: str, *details: object) -> BackendUnavailable:
    from importlib.metadata import entry_points  # stevedore's cache forgets the distribution

    owners = sorted(it.dist.name for it in entry_points(group=GROUP, name=name) if it.dist)
    why = template.format(" and ".join(owners), *details)
    return BackendUnavailable(f"the backend {name!r} {why}")
