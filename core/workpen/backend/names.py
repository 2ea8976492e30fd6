"""Workspace names: what is allowed, how they appear on disk, and making them up."""

import os
import random
import re

from workpen.errors import UsageError

MAX_LENGTH = 64

_PART = re.compile(r"[A-Za-z0-9._-]+")
_REQUEST = re.compile(
    r"#([0-9]{1,12})|https?://\S+?/(?:pull|merge_requests)/([0-9]{1,12})(?:[/?#]\S*)?"
)
# A folder with one of these names would change what its parent is.
_RESERVED = re.compile(r"\.(git.*|hg.*|svn|p4.*|workpen.*)", re.IGNORECASE)
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|(com|lpt)[1-9])(\..*)?|.*\.", re.IGNORECASE)

_WORDS = (
    "bold brave brisk calm clever eager fair gentle glad keen kind lively lucky merry nimble noble "
    "proud quick quiet ready sharp steady swift tidy vivid warm wise witty",
    "amber azure coral cream ebony golden green hazel indigo ivory jade lemon lilac maple mint "
    "navy ochre olive pearl plum ruby rust sage sandy silver slate teal violet",
    "badger beaver bison crane dolphin falcon ferret finch fox gecko heron ibis koala lark lemur "
    "lynx marten newt otter owl panda puffin raven robin seal stoat tapir wren",
)


def request_number(text: str) -> int | None:
    """The number in `#12`, or in the URL of a GitHub or GitLab request."""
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
    if _RESERVED.fullmatch(name) or (os.name == "nt" and _RESERVED_ON_WINDOWS.fullmatch(name)):
        raise UsageError(f"the name {name!r} is reserved; choose another")


def folder(name: str) -> str:
    return name.replace("/", "+")


def key(name: str) -> str:
    """What two names share when they are the same name."""
    return folder(name).lower()


def generate() -> str:
    # Not the module's generator: programs that seed it would all pick the same name.
    return "-".join(random.SystemRandom().choice(words.split()) for words in _WORDS)
