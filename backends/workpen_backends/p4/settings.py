"""Perforce's settings files, read and written without P4Python."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from workpen import ConfigError, write_atomically

CLIENT_PREFIX = "workpen-"
MAIN_CLIENT = "WORKPEN_MAIN_P4CLIENT"
"""Names the user's client inside a workspace, where P4CLIENT no longer does."""

NO_CLIENT = f"{CLIENT_PREFIX}check-has-no-client"

LINKS_FILE = ".workpen-p4ignore"
"""The ignore rules for a workspace's `symlink` folders."""

# Perforce's client 2026.1 refuses to sync these, whatever P4CONFIG is.
_PROTECTED = (".p4config", "p4config.txt", ".p4enviro", "p4enviro.txt")


def is_settings_file(path: str, config: str) -> bool:
    """Whether it has the name of the P4CONFIG file, `config`, or a usual name for such files."""
    return path.rpartition("/")[2] in (config, *_PROTECTED)


def read(file: Path) -> dict[str, str]:
    """The `NAME=value` lines of a P4CONFIG or P4ENVIRO file. An unreadable one has none."""
    try:
        text = os.fsdecode(file.read_bytes()) if file.is_file() else ""
    except OSError:
        return {}
    pairs = (line.partition("=") for line in text.removeprefix("\ufeff").splitlines())
    return {
        name: value.strip().replace("$configdir", str(file.parent))
        for name, equals, value in pairs
        if equals and not name.startswith("#")
    }


def write(file: Path, values: Mapping[str, str]) -> None:
    write_atomically(file, os.fsencode("".join(f"{k}={v}\n" for k, v in values.items())))


def variable(name: str) -> str | None:
    """A setting from the environment, or from the file that `p4 set` writes."""
    enviro = os.environ.get("P4ENVIRO") or os.path.expanduser("~/.p4enviro")
    return os.environ[name] if name in os.environ else read(Path(enviro)).get(name)


def config_name() -> str | None:
    name = variable("P4CONFIG")
    return name if name and name != "noconfig" and Path(name).name == name else None


def require_config_name() -> str:
    """p4 reads no file in or above its folder but the one that P4CONFIG names."""
    if name := config_name():
        return name
    # The environment overrides what `p4 set` stores, even with an empty value.
    command = "export" if "P4CONFIG" in os.environ else "p4 set"
    raise ConfigError(
        "P4CONFIG is not set to a file name, so `p4` in a workspace would act on your own client."
        f" Run: {command} P4CONFIG=.p4config"
    )


def configs(start: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    """Each folder from `start` upwards, with the settings of its P4CONFIG file."""
    if name := config_name():
        for folder in (start, *start.parents):
            yield folder, read(folder / name)


def inherited(start: Path) -> dict[str, str]:
    """What the P4CONFIG files say at `start`, where the nearest wins."""
    merged: dict[str, str] = {}
    for _, values in configs(start):
        merged = values | merged
    return merged


def configured_root(start: Path) -> Path | None:
    """The nearest folder whose P4CONFIG file names a client."""
    folder = next((folder for folder, values in configs(start) if values.get("P4CLIENT")), None)
    # A file in the home folder holds the user's defaults, and says nothing of where a root is.
    if folder and Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(folder):
        return None
    return folder
