"""What the tests see of a forge, be it the real Gitea or a stand-in."""

from dataclasses import dataclass

USERS = ("ann", "bob")
"""Ann owns each repository, and Bob forks it."""


@dataclass
class Pull:
    url: str
    source: str
    """The path of the repository that has `branch`."""
    branch: str
    base: str
    title: str
    body: str = ""
    is_draft: bool = False
    state: str = "open"
