"""Running git against exactly the repository that is meant."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from workpen import Result, run

ENVIRONMENT = {
    "GCM_INTERACTIVE": "never",
    "GIT_GLOB_PATHSPECS": None,
    "GIT_ICASE_PATHSPECS": None,
    "GIT_LITERAL_PATHSPECS": None,
    "GIT_NOGLOB_PATHSPECS": None,
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LANGUAGE": "en",
    "SSH_ASKPASS_REQUIRE": "never",
}

SETTINGS = {
    # Nothing may hide a change from us, or start a daemon.
    "core.checkStat": "default",
    "core.fsmonitor": "false",
    "core.ignoreStat": "false",
    "core.trustCtime": "true",
    "core.untrackedCache": "false",
    "log.showSignature": "false",
    "submodule.recurse": "false",
    # Agents' own git commands do not take our lock, so wait for theirs.
    "core.filesRefLockTimeout": "10000",
    "core.packedRefsTimeout": "10000",
    "reftable.lockTimeout": "10000",
}


@dataclass
class Git:
    """git in `folder`. With `git_dir` it cannot fall through to a repository further up."""

    folder: Path
    git_dir: Path | None = None
    index: Path | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    may_be_bare: bool = False
    """Whether `folder` is known to be the user's own repository; see `safe.bareRepository`."""
    _config: dict[str, str] = field(default_factory=dict)
    _values: dict[str, list[str]] = field(default_factory=dict)
    _answers: dict[tuple[str, ...], Result] = field(default_factory=dict)
    """These three are shared by all the variants of this one."""

    def with_index(self, index: Path) -> Self:
        return replace(self, index=index)

    def configured(self, settings: Mapping[str, str]) -> Self:
        return replace(self, settings={**self.settings, **settings})

    def __call__(
        self,
        *args: str | Path,
        config: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        **options: Any,
    ) -> Result:
        argv, variables = self.configured(config or {}).invocation(args)
        label, shown = f"git {args[0]}", ["git", *args]
        return run(argv, env={**(env or {}), **variables}, label=label, shown=shown, **options)

    def recall(self, *args: str) -> Result:
        """A question about objects that are given by their ids, so its answer never changes."""
        if args not in self._answers:
            self._answers[args] = self(*args, ok=(0, 1))
        return self._answers[args]

    def invocation(self, args: Sequence[str | Path]) -> tuple[list[str], dict[str, str | None]]:
        """The command line, and the changes to the environment."""
        settings, variables = {**SETTINGS, **self.settings}, {**ENVIRONMENT, **self.variables}
        if self.index:
            variables["GIT_INDEX_FILE"] = str(self.index)
            settings["core.splitIndex"] = "false"  # or a part of it would stay behind
        return [str(word) for word in (*self._command(), *flags(settings), *args)], variables

    def _command(self) -> list[str | Path]:
        own = ("--git-dir", self.git_dir, "--work-tree", self.folder) if self.git_dir else ()
        allowed = flags({"safe.bareRepository": "all"}) if self.may_be_bare else ()
        return ["git", "-C", self.folder, *own, *allowed]

    @property
    def config(self) -> dict[str, str]:
        """Each setting, with its last value."""
        if not self._config:
            self.read_config()
        return self._config

    def read_config(self) -> None:
        values: dict[str, list[str]] = {}
        for entry in replace(self, settings={})("config", "--list", "-z").fields:
            key, is_set, value = entry.partition("\n")
            values.setdefault(key, []).append(value if is_set else "true")
        self._values.update(values)
        self._config.update({key: given[-1] for key, given in values.items()})

    def objects(self, names: Sequence[str]) -> list[tuple[str, str] | None]:
        """The id and type of each named object, or None where there is none."""
        output = self("cat-file", "--batch-check=%(objectname) %(objecttype)", input=lines(names))
        matches = (
            re.fullmatch(r"([0-9a-f]+) (commit|tree|blob|tag)", line)
            for line in output.text.split("\n")[: len(names)]
        )
        return [(match[1], match[2]) if match else None for match in matches]

    def sizes(self, names: Sequence[str]) -> list[int | None]:
        """Each named object's in bytes, or None where there is none."""
        output = self("cat-file", "--batch-check=%(objectsize)", input=lines(names))
        return [int(it) if it.isdigit() else None for it in output.text.split("\n")[: len(names)]]

    def commits(self, *names: str) -> list[str | None]:
        found = self.objects([f"{name}^{{commit}}" for name in names])
        return [entry[0] if entry else None for entry in found]

    def commit(self, name: str) -> str | None:
        return self.commits(name)[0]

    def is_ancestor(self, older: str, newer: str) -> bool:
        return older == newer or not self.recall("merge-base", "--is-ancestor", older, newer).status


def flags(settings: Mapping[str, str]) -> list[str]:
    return [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]


def lines(items: Iterable[str], end: str = "\n") -> bytes:
    return os.fsencode("".join(item + end for item in items))
