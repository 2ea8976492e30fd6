"""The Perforce STAND-IN's commands for clients, changes and the like. See p4_standin.py."""

import re
import time
from fnmatch import fnmatchcase

import P4

from support.p4_standin_state import Change, Client, Failure, Request
from support.p4_standin_wire import text

# Each form's fields, with the types of those that are more than a word [python].
_FIELDS = {
    "client": (
        "Client Update:date Access:date Owner Host Description:text Root:line AltRoots:llist"
        " Options:line SubmitOptions LineEnd Stream:line StreamAtChange:line Type"
        " View:wlist;words:2 ChangeView:llist LimitView:llist"
    ),
    "change": "Change Client User Status Description:text Jobs:llist Stream:line Files:llist",
    "depot": "Depot Type",
    "stream": "Stream Type Description:text",
}


def _definition(kind):
    fields = (field.partition(":") for field in _FIELDS[kind].split())
    return "".join(
        f"{name};code:{code};type:{form or 'word'};;" for code, (name, _, form) in enumerate(fields)
    )


class FormCommands(Request):
    def _show(self, kind, form):
        self.row(form | {"specdef": _definition(kind), "specFormatted": ""})

    def _take(self, kind):
        (answer,) = self.link.ask("client-InputData", specdef=_definition(kind))["confirm"]
        return dict(P4.P4().parse_spec(kind, text(answer.data)))

    def p4_info(self, flags, _):
        client = self.depot.clients.get(self.client_name)
        self.row(
            {"clientRoot": client and client.form["Root"], "serverServices": self.depot.services}
        )

    def p4_client(self, flags, names):
        if "i" in flags:
            self._save_client(self._take("client"))
        elif "d" in flags:
            self._delete_client(*names)
        else:
            assert "o" in flags, "that would start an editor"
            self._show("client", self._client_form(*names, flags))

    def _client_form(self, name, flags):
        form = {
            "Client": name,
            "Owner": self.user,
            "Host": self.host,
            "Root": self.cwd,
            "Options": "noallwrite noclobber nocompress unlocked nomodtime normdir",
            "SubmitOptions": "submitunchanged",
            "LineEnd": "local",
            "View": [f"//depot/... //{name}/..."],
        }
        if name in self.depot.clients:
            form = dict(self.depot.clients[name].form)
        if "t" in flags:  # only the view and the options [help]
            template = self.depot.clients[flags["t"]].form
            form["Options"] = template["Options"]
            form["View"] = [v.replace(f"//{flags['t']}/", f"//{name}/") for v in template["View"]]
        if "S" in flags:
            form["Stream"] = flags["S"]
        return form

    def _save_client(self, form):
        name = form["Client"]
        if "Stream" in form:  # whose view replaces the given one [help]
            assert form["Stream"] in self.depot.streams
            form["View"] = [f"{form['Stream']}/... //{name}/..."]
        assert all(f"//{name}/" in line for line in form["View"])
        self.depot.clients.setdefault(name, Client({}, int(time.time()))).form = form
        self.say("MsgDm.DomainSave", domainType="Client", domainName=name)

    def _delete_client(self, name):
        if name not in self.depot.clients:
            raise Failure("MsgDm.NoSuchDomain", type="Client", name=name)
        client = self.depot.clients[name]
        pending = [
            c for c in self.depot.changes.values() if (c.client, c.status) == (name, "pending")
        ]
        if any(change.is_shelved for change in pending):
            raise Failure("MsgDm.ShelvedDelete", client=name)
        if pending or client.opened or client.stream_change:  # a spec counts too [assumed]
            raise Failure("MsgDm.OpenedDelete", client=name)
        del self.depot.clients[name]

    def p4_clients(self, flags, _):
        for name, client in (self.depot.unloaded if "U" in flags else self.depot.clients).items():
            form, used = client.form, {"Access": client.used, "Update": client.used}
            is_owned = flags.get("u") in (None, form["Owner"])
            if is_owned and fnmatchcase(name, flags.get("e", "*")):
                fields = {key: form.get(key, "") for key in ("Owner", "Root", "Description")}
                self.row({"client": name} | fields | used)

    def p4_unload(self, flags, _):
        self.depot.unloaded[flags["c"]] = self.depot.clients.pop(flags["c"])

    def p4_reload(self, flags, _):
        self.depot.clients[flags["c"]] = self.depot.unloaded.pop(flags["c"])

    def p4_change(self, flags, numbers):
        if "i" in flags:
            self._save_change(self._take("change"))
        elif "d" in flags:
            self._delete_change(self.own_change(*numbers))
        else:
            assert "o" in flags, "that would start an editor"
            self._show("change", self._change_form(*numbers))

    def _change_form(self, number=None):
        change = self.change(number) if number else Change(self.client_name, "<text>\n", "new")
        owner = self.depot.clients.get(change.client)
        has_stream = owner and owner.stream_change == (number or "default")
        return {
            "Change": number or "new",
            "Client": change.client,
            "User": self.user,
            "Status": change.status,
            "Description": change.description,
            "Jobs": change.jobs,
            "Stream": owner.form["Stream"] if has_stream else None,
            "Files": self.files_in(change.client, number or "default"),
        }

    def _save_change(self, form):
        if form["Change"] == "new":
            number = next(self.depot.numbers)
            self.depot.changes[number] = Change(self.client_name, form["Description"])
            for file in form.get("Files", ()):
                self.client.opened[file]["change"] = str(number)
            if "Stream" in form:
                self.client.stream_change = str(number)
            self.say("MsgDm.ChangeCreated", change=f"Change {number}")
            return
        change = self.change(self.own_change(form["Change"]))
        files = self.files_in(change.client, form["Change"])
        assert form.get("Files", []) == files, "the stand-in moves no files by a form"
        # Open files are the one obstacle to a new client in the catalogue; a shelf is none
        # [assumed].
        if form["Client"] != change.client and files:
            raise Failure("MsgDm.OpenFilesCantChange")
        change.client, change.description = form["Client"], form["Description"]

    def _delete_change(self, number):
        change, name = self.change(number), f"Change {number}"
        if change.is_shelved:
            raise Failure("MsgDm.ChangeDeleteShelved", change=name)
        if files := self.files_in(self.client_name, number):  # a refusal, but only a note
            self.say("MsgDm.ChangeDeleteOpen", change=name, count=len(files))
        elif change.jobs:
            self.say("MsgDm.ChangeDeleteHasFix", change=name, count=len(change.jobs))
        else:
            assert self.client.stream_change != number, "it has an open stream spec"
            del self.depot.changes[int(number)]

    def p4_fix(self, flags, jobs):
        assert "d" in flags
        self.change(flags["c"]).jobs.remove(*jobs)

    def p4_changes(self, flags, files):
        """Without a path, submitted changes are scanned from the newest down [assumed]."""
        touching, left = set(), int(flags.get("m", len(self.depot.changes)))
        for argument in files:
            first = re.search(r"@(\d+),", argument)  # a range of revisions [help]
            for file, number in self.revisions(re.sub(r"@\d+,", "", argument)).items():
                changes = (revision.change for revision in self.depot.files[file][:number])
                touching.update(it for it in changes if not first or it >= int(first[1]))
        limit = self.depot.max_scan_rows if flags["s"] == "submitted" and not files else None
        for scanned, (number, change) in enumerate(sorted(self.depot.changes.items())[::-1]):
            if not left or number < int(flags.get("e", 0)):
                break
            if scanned == limit:
                raise Failure("MsgDb.MaxScanRows", maxScanRows=limit)
            if (
                flags["s"] in (change.status, "shelved" if change.is_shelved else None)
                and flags.get("c", change.client) == change.client
                and (number in touching or not files)
            ):
                description = change.description[: None if "l" in flags else 31]
                self.row({"change": number, "client": change.client, "desc": description})
                left -= 1

    def p4_describe(self, flags, numbers):
        assert flags.keys() == {"s", "S"}
        change = self.change(*numbers)
        self.row({"status": change.status, "client": change.client, "depotFile": [*change.shelf]})

    def p4_labels(self, flags, _):
        for name in self.depot.labels:
            if fnmatchcase(name, flags["e"]):
                self.row({"label": name})

    def p4_tag(self, flags, files):
        self.depot.labels[flags["l"]] = self.revisions(*files)

    def p4_depot(self, flags, names):
        if "o" in flags:
            self._show("depot", {"Depot": names[0], "Type": flags["t"]})

    def p4_stream(self, flags, names):
        """An edit of an open spec stays in that client [help]."""
        client = self.depot.clients.get(self.client_name)
        edited = client and client.stream_edit
        if "o" in flags:
            new = {"Stream": names[0], "Type": flags.get("t")}
            self._show("stream", edited or self.depot.streams.get(names[0], new))
        elif edited:
            client.stream_edit = self._take("stream")
        else:
            form = self._take("stream")
            self.depot.streams[form["Stream"]] = form
