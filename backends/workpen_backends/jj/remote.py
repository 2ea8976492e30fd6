"""Which remote jj's settings mean. git talks to it, because jj would move the user's bookmarks."""

import re
from functools import cached_property

from workpen_backends.git_common.requests import Requests, StoredRequest
from workpen_backends.git_common.servers import Servers
from workpen_backends.jj.repository import JjRepository

UPSTREAM = '(trunk() | remote_bookmarks(remote=exact:"workpen"))'
"""The default branch's tip, as the user and as we have last fetched it."""
_FRESH = "refs/remotes/workpen/fresh"


class Remote(Servers):
    add_command = "jj git remote add"
    branch_command = "workpen create --base head --branch NAME"

    def __init__(self, repository: JjRepository) -> None:
        super().__init__(repository.context, repository.git)
        self._repository, self._jj = repository, repository.reader

    @cached_property
    def _alias(self) -> str:
        return self._jj.setting('revset-aliases."trunk()"')

    @property
    def trunk_names(self) -> set[str]:
        """The bookmarks that `trunk()` may stand for. jj's own definition tries several."""
        if self.trunk:
            return {self.trunk[0]}
        return {
            self._alias.strip('"'),
            *re.findall(r'\((?:exact:)?"?([^\s"@(),]+)["@),]', self._alias),
        }

    @cached_property
    def trunk(self) -> tuple[str, str] | None:
        """The bookmark and the remote that the user's `trunk()` names, if it is that simple."""
        match = re.fullmatch(r'(?:present\()?"?([^\s"@()]+)"?@"?([^\s"@()]+)"?\)?', self._alias)
        return (match[1], match[2]) if match else None

    @cached_property
    def name(self) -> str | None:
        if len(self.urls) > 1 and self.trunk and self.trunk[1] in self.urls:
            return self.trunk[1]
        return "origin" if "origin" in self.urls else next(iter(self.urls), None)

    @cached_property
    def own(self) -> str | None:
        usual = "origin" if "origin" in self.urls else self.name
        return usual and (self._jj.setting("git.push") or usual)

    def fresh(self) -> str | None:
        if not self.name:
            return None
        if tip := self._context.refresh(self._fetch_default, self.name):
            return tip
        known = f"{UPSTREAM} | present({self._context.last_known_tip or 'none()'})"
        return next(iter(self._jj.ids(f"heads({known}) ~ root()")), None)

    def _fetch_default(self) -> str | None:
        is_named = self.trunk and self.trunk[1] == self.name
        ref = f"refs/heads/{self.trunk[0]}" if self.trunk and is_named else "HEAD"
        tip = self.tip(str(self.name), ref)
        if not tip or self._jj.ids(f"present({tip}) & {UPSTREAM}"):
            return tip
        self.fetch(str(self.name), f"+{ref}:{_FRESH}")
        self._repository.import_refs()
        return self.git.commit(_FRESH)

    def fetch_branch(self, remote: str, branch: str) -> str | None:
        if tip := super().fetch_branch(remote, branch):
            self._repository.import_refs()
        return tip

    def fetch_request(self, text: str) -> StoredRequest:
        self.note_request(request := Requests(self).fetch(text))
        self._repository.import_refs()
        return request

    def note_request(self, request: StoredRequest) -> None:
        """jj knows only the commits that a ref leads to."""
        ref = f"refs/remotes/workpen-requests/pr-{request['number']}"
        self.git("update-ref", ref, request["head"])
