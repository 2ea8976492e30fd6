"""For a person at a terminal: names to complete."""

from workpen_backends.jj.repository import JjRepository


class Hints(JjRepository):
    def branch_names(self) -> list[str]:
        return [name for name, _ in self._names("bookmark", "list", "--all-remotes")]

    def revision_names(self) -> list[str]:
        found = (*self._names("bookmark", "list", "--all-remotes"), *self._names("tag", "list"))
        return [f"{name}@{remote}" if remote else name for name, remote in found]

    def _names(self, *command: str) -> list[tuple[str, str]]:
        """Each with its remote. What jj calls the remote `git` is only the colocated copy."""
        template = r'--template=if(present, name ++ "\0" ++ remote ++ "\0")'
        fields = self.reader(*command, template).stdout.decode().split("\0")
        return [it for it in zip(fields[::2], fields[1::2], strict=False) if it[1] != "git"]
