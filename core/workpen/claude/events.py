"""What the client tells a hook, which is one JSON object, and the forms of an answer."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from workpen.claude.triage import INPUT_LIMIT
from workpen.errors import WorkpenError

Answer = dict[str, Any]


class Blocked(WorkpenError):
    """Stops what the event announces. The client shows the message, or gives it to the model."""

    exit_status = 2


class MalformedEvent(WorkpenError):
    """Not a `UsageError`: to the client, that exit status means "do not let the agent stop"."""

    def __init__(self, fault: str) -> None:
        super().__init__(
            f"the hook's input {fault}; it takes one event from Claude Code, as JSON on stdin"
        )


@dataclass(frozen=True)
class Event:
    fields: Mapping[str, Any]

    @classmethod
    def read(cls, stream: IO[bytes]) -> "Event":
        data = b"" if stream.isatty() else stream.read(INPUT_LIMIT + 1)
        if len(data) > INPUT_LIMIT:
            raise MalformedEvent("is larger than the limit of 4 MB")
        try:
            fields = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise MalformedEvent("is not JSON" if data.strip() else "is empty") from error
        if not isinstance(fields, dict):
            raise MalformedEvent("is not an object")
        return cls(fields)

    @property
    def kind(self) -> str:
        return self.text("hook_event_name")

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        if not isinstance(value, str) or not value or "\0" in value:
            raise MalformedEvent(f"has no text for {key!r}")
        return value

    def path(self, key: str) -> Path:
        path = Path(self.text(key))
        if not path.is_absolute():
            raise MalformedEvent(f"has no absolute path for {key!r}")
        try:
            return path.resolve()
        except (ValueError, RuntimeError) as error:
            raise MalformedEvent(f"has no usable path for {key!r}") from error

    def table(self, key: str) -> Mapping[str, Any]:
        value = self.fields.get(key)
        return value if isinstance(value, dict) else {}

    def answer(self, **fields: object) -> Answer:
        return {"hookSpecificOutput": {"hookEventName": self.kind, **fields}}

    def tell(self, *paragraphs: str) -> Answer | None:
        """An answer that the model gets to read."""
        return self.answer(additionalContext="\n".join(paragraphs)) if paragraphs else None
