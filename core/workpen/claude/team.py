"""`check` as an agent team's quality gate."""

import hashlib

from workpen.backend.names import argument
from workpen.claude.events import Answer, Blocked, Event
from workpen.claude.session import Session
from workpen.config.settings import Settings
from workpen.errors import CheckFailed, Refused
from workpen.manager import Workspaces

ATTEMPTS = 5
"""How often in a row a teammate is sent back. Then a person has to look."""

_GIVE_UP = "Stop trying. Leave the task open, tell the lead what fails, and end your turn."


def gate(session: Session, event: Event) -> Answer | None:
    workspace = Workspaces.around(event.path("cwd"))
    if not workspace or not (teammate := event.fields.get("teammate_name")):
        return None
    settings = Settings(workspace.source, {})
    if not (settings["check"] and settings["team_gate"]):
        return None
    workspaces, facts = Workspaces(workspace.source), session.ledger.facts
    passed, failures = f"passed-{workspace.id}", f"failures-{_digest(ascii(teammate).encode())}"
    patch = workspaces.diff(workspace).patch
    try:
        # A teammate goes idle after every message, and mostly has changed nothing.
        is_known = event.kind == "TeammateIdle" and facts.get(passed) == _digest(patch)
        if patch and not is_known:
            workspaces.check(workspace)
    except (CheckFailed, Refused) as failure:
        workspaces.note_outcome(workspace, "check failed")
        facts.drop(passed)
        count = int(facts.get(failures) or 0) + 1
        facts.put(failures, str(count))
        if count <= ATTEMPTS:
            raise Blocked(f"{failure}\nThe work is not done until the check passes.") from None
        why = f"{teammate}'s work still fails; see: workpen check {argument(workspace.name)}"
        stop = {"continue": False, "stopReason": why, "systemMessage": why}
        if event.kind == "TaskCompleted":  # the task must stay open all the same
            return stop | {"decision": "block", "reason": f"{failure}\n{_GIVE_UP}"}
        return stop
    facts.put(passed, _digest(patch))
    if facts.drop(failures):
        workspaces.note_outcome(workspace, "check passed")
    return None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
