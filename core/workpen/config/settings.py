"""Settings: which there are, where they come from, and which source wins."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_config_path

from workpen.config import parsers, plugins
from workpen.errors import ConfigError
from workpen.system.files import read_user_text

REPOSITORY_FILE = ".workpen.toml"


class Option(NamedTuple):
    parse: Callable[[object], Any]
    default: object
    guarded: bool = False
    """Whether the repository's own file may set it only with the user's trust."""


OPTIONS = {
    "backend": Option(parsers.text, ""),
    "root": Option(parsers.text, ""),
    "branch_prefix": Option(parsers.text, "worktree-"),
    "base": Option(parsers.text, "fresh"),
    "fetch_every": Option(parsers.duration, "0s"),
    "timeout": Option(parsers.timeout, "10s"),
    "sparse": Option(parsers.folders, []),
    "symlink": Option(parsers.folders, []),
    "copy": Option(parsers.patterns, []),
    "setup": Option(parsers.text, "", guarded=True),
    "teardown": Option(parsers.text, "", guarded=True),
    "check": Option(parsers.text, "", guarded=True),
    "team_gate": Option(parsers.flag, True),
    "spares": Option(parsers.spares, "auto"),
    "spares_max_size": Option(parsers.size, "5GB"),
    "background": Option(parsers.flag, True),
    "sweep_after": Option(parsers.duration, "1d"),
    "trash.keep": Option(parsers.duration, "7d"),
    "trash.max_size": Option(parsers.size, "2GB"),
    "trust": Option(parsers.flag, False),
}

_PARSERS: dict[type, Callable[[object], Any]] = {
    str: parsers.text,
    bool: parsers.flag,
    int: parsers.count,
}


class Layer(NamedTuple):
    origin: str
    values: dict[str, Any]


def user_file() -> Path:
    return user_config_path("workpen", appauthor=False) / "config.toml"


def variable(key: str) -> str:
    return "WORKPEN_" + key.upper().replace(".", "_").replace("-", "_")


def backend_options(name: str) -> dict[str, Option]:
    backend = plugins.load(name)
    return {
        f"{name}.{key}": Option(_PARSERS[type(default)], default, key in backend.guarded_options)
        for key, default in backend.options.items()
    }


class Settings:
    """The settings for one main checkout. Every source is validated on construction."""

    def __init__(self, root: Path, arguments: Mapping[str, object]) -> None:
        given = {_dotted(key): value for key, value in _flatten(arguments) if value is not None}
        self.arguments = Layer("argument", given)
        self.repository = _layer(str(root / REPOSITORY_FILE), _read_toml(root / REPOSITORY_FILE))
        self._files = [self.repository, *_user_layers(root)]
        for layer in (self.arguments, *self._files):
            for key, value in layer.values.items():
                _parse(key, value, layer.origin)
        if "trust" in self.repository.values:
            raise ConfigError(f"{self.repository.origin}: a repository cannot trust itself")
        for key in OPTIONS:
            self[key]

    def __getitem__(self, key: str) -> Any:
        return _parse(key, *self.lookup(key))

    def lookup(self, key: str) -> tuple[Any, str]:
        """A setting as it was written, and where."""
        for layer in (self.arguments, _variable_layer(key), *self._files):
            if key in layer.values:
                return layer.values[key], layer.origin
        return _option(key, "default").default, "default"

    def without_repository(self, key: str) -> Any:
        """A setting as it would be if the repository's own file did not have it."""
        layers = (self.arguments, _variable_layer(key), *self._files[1:])
        values = (layer.values[key] for layer in layers if key in layer.values)
        return _parse(key, next(values, OPTIONS[key].default), "")

    def from_repository(self, key: str) -> bool:
        return self.lookup(key)[1] == self.repository.origin

    def guarded(self) -> dict[str, Any]:
        """What the repository's own file sets that needs trust."""
        written = self.repository.values.items()
        return {key: value for key, value in written if value and _option(key, "").guarded}


def _variable_layer(key: str) -> Layer:
    value = os.environ.get(variable(key))
    # Inside a workspace WORKPEN_BASE reports that workspace's revision; it is no setting there.
    inherited = key == "base" and "WORKPEN_PATH" in os.environ and value not in ("fresh", "head")
    return Layer(variable(key), {key: value} if value and not inherited else {})


def _user_layers(root: Path) -> Iterator[Layer]:
    path = user_file()
    document = _read_toml(path)
    repositories = document.pop("repos", {})
    if not isinstance(repositories, dict) or not all(
        isinstance(table, dict) for table in repositories.values()
    ):
        raise ConfigError(f'{path}: write settings for one repository under [repos."PATH"]')
    for folder, table in repositories.items():
        if Path(os.path.expanduser(folder)).resolve() == root:
            yield _layer(f'{path} [repos."{folder}"]', table)
    yield _layer(str(path), document)


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    import tomllib

    try:
        return tomllib.loads(read_user_text(path))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from error


def _layer(origin: str, table: Mapping[str, object]) -> Layer:
    return Layer(origin, dict(_flatten(table)))


def _flatten(table: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{inner}", item) for inner, item in value.items())
        else:
            yield key, value


def _dotted(argument: str) -> str:
    """`trash_keep=` means `trash.keep`."""
    table, _, rest = argument.partition("_")
    return f"{table}.{rest}" if rest and table in ("trash", *plugins.installed()) else argument


def _option(key: str, origin: str) -> Option:
    if key in OPTIONS:
        return OPTIONS[key]
    table = key.partition(".")[0]
    known = OPTIONS | (backend_options(table) if table in plugins.installed() else {})
    if key in known:
        return known[key]
    from difflib import get_close_matches

    close = get_close_matches(key, known, n=1)
    advice = f"did you mean {close[0]!r}?" if close else f"known are: {', '.join(known)}"
    raise ConfigError(f"{origin}: unknown setting {key!r}; {advice}")


def _parse(key: str, value: object, origin: str) -> Any:
    try:
        return _option(key, origin).parse(value)
    except ValueError as error:
        raise ConfigError(f"{origin}: {key} = {value!r}: {error}") from error
