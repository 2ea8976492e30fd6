"""How the Perforce STAND-IN checks who is calling [client]. See p4_standin.py."""

import hashlib
import os

from support.p4_standin_state import Failure, Request
from support.p4_standin_wire import text


class LoginCommands(Request):
    def p4_login(self, flags, _):
        token = os.urandom(16).hex()
        (answer,) = self.link.ask("client-Prompt", data="Password:", digest=token)["confirm"]
        if text(answer.data) != _md5(_md5(_md5(self.depot.password), token), answer["daddr"]):
            raise Failure("MsgServer.BadPassword")
        self.link.call("client-SetPassword", data=self._ticket, data2="login", user=self.user)

    def require_ticket(self):
        """Once for each connection."""
        if self.depot.password is None or self.link.user == self.user:
            return
        token = os.urandom(16).hex()
        (answer,) = self.link.ask("client-Crypto", token=token)["confirm"]
        if answer["token"] != _md5(_md5(token, self._ticket), answer["daddr"]):
            raise Failure("MsgServer.BadPassword")
        self.link.user = self.user

    @property
    def _ticket(self):
        return _md5(self.user, self.depot.password)


def _md5(*parts):
    return hashlib.md5("".join(parts).encode()).hexdigest().upper()
