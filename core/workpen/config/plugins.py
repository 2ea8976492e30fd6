"""Loading backends from entry points, each only when it is needed."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from stevedore import NamedExtensionManager

from workpen.backend.base import IsolationBackend
from workpen.errors import BackendUnavailable, ConfigError

GROUP = "workpen.backends"
_BUILT_IN = "workpen_backends."


@cache
def _entry_points() -> list[EntryPoint]:
    return NamedExtensionManager[object](GROUP, names=[]).list_entry_points()


def installed() -> list[str]:
    return sorted({entry.name for entry in _entry_points()})


def third_party() -> list[str]:
    return sorted({it.name for it in _entry_points() if not it.value.startswith(_BUILT_IN)})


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
    count = sum(entry.name == name for entry in _entry_points())
    if count == 0:
        raise ConfigError(f"there is no backend {name!r}; installed are: {', '.join(installed())}")
    if count > 1:
        raise BackendUnavailable(
            f"the backend {name!r} is offered by {_distributions(name)}; uninstall all but one"
        )

    def fail(_manager: object, _entry: object, error: BaseException) -> None:
        raise BackendUnavailable(
            f"the backend {name!r} from {_distributions(name)} cannot be loaded: {error}"
        ) from error

    manager = NamedExtensionManager[object](GROUP, names=[name], on_load_failure_callback=fail)
    plugin: object = manager[name].plugin
    if not (isinstance(plugin, type) and issubclass(plugin, IsolationBackend)):
        raise BackendUnavailable(
            f"the backend {name!r} from {_distributions(name)} is not an IsolationBackend"
        )
    return plugin


def _distributions(name: str) -> str:
    # stevedore's cache forgets where an entry point came from.
    entries = entry_points(group=GROUP, name=name)
    return " and ".join(sorted(entry.dist.name for entry in entries if entry.dist))
