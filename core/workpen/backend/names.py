"""Workspace names: what is allowed, how they appear on disk, and making them up."""

import os
import re
import shlex

from workpen.errors import UsageError
from workpen.system import platform
from workpen.system.files import VCS_FOLDERS

MAX_LENGTH = 64

_PART = re.compile(r"[A-Za-z0-9._-]+")
_REQUEST = re.compile(
    r"#([0-9]{1,12})|https?://\S+?/(?:pulls?|merge_requests|pull-requests|pullrequest)"
    r"/([0-9]{1,12})(?:[/?#]\S*)?"
)
# Files that programs would take for the settings of the folder around the workspaces.
_RESERVED = re.compile(r"\.(git|hg|p4|workpen).*", re.IGNORECASE)

_WORDS = (
    "bold brave brisk calm clever eager fair gentle glad keen kind lively lucky merry nimble noble "
    "proud quick quiet ready sharp steady swift tidy vivid warm wise witty",
    "amber azure coral cream ebony golden green hazel indigo ivory jade lemon lilac maple mint "
    "navy ochre olive pearl plum ruby rust sage sandy silver slate teal violet",
    "badger beaver bison crane dolphin falcon ferret finch fox gecko heron ibis koala lark lemur "
    "lynx marten newt otter owl panda puffin raven robin seal stoat tapir wren",
)


def request_number(text: str) -> int | None:
    """The number in `#12`, or in a request's URL."""
    match = _REQUEST.fullmatch(text)
    return int(match[1] or match[2]) if match else None


def validate(name: str) -> None:
    if len(name) > MAX_LENGTH:
        raise UsageError(f"a name has at most {MAX_LENGTH} characters; this one has {len(name)}")
    if not all(_PART.fullmatch(part) and part.strip(".") for part in name.split("/")):
        raise UsageError(
            f"{name!r} is not a valid name: use letters, digits, '.', '_' and '-',"
            " with '/' between parts"
        )
    if _RESERVED.fullmatch(name) or name.lower() in VCS_FOLDERS or platform.is_reserved_name(name):
        raise UsageError(f"the name {name!r} is reserved; choose another")


def is_valid(name: str) -> bool:
    try:
        validate(name)
    except UsageError:
        return False
    return True


def folder(name: str) -> str:
    return name.replace("/", "+")


def key(name: str) -> str:
    """The name of a workspace's record, from any of the ways in which a user may refer to it."""
    if (number := request_number(name)) is not None:
        return f"pr-{number}"
    validate(name.replace("+", "/"))
    return folder(name).lower()


def argument(name: str) -> str:
    """A name as it must be typed on the command line."""
    return f"-- {name}" if name.startswith("-") else shlex.quote(name)


def generate() -> str:
    # Not with `random`: programs that seed it would all pick the same name.
    choices = [words.split() for words in _WORDS]
    return "-".join(words[int.from_bytes(os.urandom(2)) % len(words)] for words in choices)
