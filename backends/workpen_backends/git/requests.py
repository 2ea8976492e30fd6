"""The pull and merge requests on a git repository's remotes."""

from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import GitRepository
from workpen_backends.git_common import requests


class Requests(requests.Requests):
    def __init__(self, repository: GitRepository) -> None:
        super().__init__(Remote(repository))
