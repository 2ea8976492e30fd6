"""What this package needs of a backend's way to run git."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from workpen import Result


class Git(Protocol):
    @property
    def folder(self) -> Path: ...

    @property
    def config(self) -> Mapping[str, str]:
        """Each setting, with its last value."""

    def __call__(
        self,
        *args: str,
        config: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        **options: Any,
    ) -> Result:
        """`options` are those of `workpen.run`."""

    def commit(self, name: str) -> str | None:
        """The commit that a name stands for, if there is one."""
