"""The Perforce STAND-IN's commands for clients, changes and the like. See p4_standin.py."""

import re
import time
from fnmatch import fnmatchcase

from support.p4_standin_state import Change, Client, Failure, Request

_NEW_CLIENT = """Client: {name}
Owner: {p4.user}
Host: {p4.host}
Root: {p4.cwd}
Options: noallwrite noclobber nocompress unlocked nomodtime normdir
SubmitOptions: submitunchanged
LineEnd: local
View:
\t//depot/... //{name}/...
"""


class FormCommands(Request):
    def p4_info(self, flags, _):
        client = self.depot.clients.get(self.p4.client)
        self.rows.append({"clientRoot": client.form["Root"]} if client else {})  # [tags]

    def p4_client(self, flags, names):
        if "i" in flags:
            self._save_client(self.p4.parse_client(self.p4.format_spec("client", self.p4.input)))
        elif "d" in flags:
            self._delete_client(*names)
        else:
            assert "o" in flags, "that would start an editor"
            self.rows.append(self._client_form(*names, flags))

    def _client_form(self, name, flags):
        form = self.p4.parse_client(_NEW_CLIENT.format(name=name, p4=self.p4))
        if name in self.depot.clients:
            form.clear()
            form.update(self.depot.clients[name].form)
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
        self.depot.clients.setdefault(name, Client({}, int(time.time()))).form = dict(form)
        self.note(6370, "saved")

    def _delete_client(self, name):
        if name not in self.depot.clients:
            raise Failure(6178, "no such client")
        pending = [
            c for c in self.depot.changes.values() if (c.client, c.status) == (name, "pending")
        ]
        if any(change.shelf for change in pending):
            raise Failure(6668, "it has shelves")
        if pending or self.depot.clients[name].opened:
            raise Failure(6215, "it has open files or pending changes")
        del self.depot.clients[name]

    def p4_clients(self, flags, _):
        for name, client in self.depot.clients.items():
            owner, used = client.form["Owner"], str(client.used)
            if fnmatchcase(name, flags.get("e", "*")) and flags.get("u", owner) == owner:
                self.rows.append(client.form | {"client": name, "Access": used, "Update": used})

    def p4_change(self, flags, numbers):
        if "i" in flags:
            self._save_change(self.p4.parse_change(self.p4.format_spec("change", self.p4.input)))
        elif "d" in flags:
            self._delete_change(self.own_change(*numbers))
        else:
            assert "o" in flags, "that would start an editor"
            self.rows.append(self._change_form(*numbers))

    def _files_in(self, client, number):
        opened = self.depot.clients[client].opened if client in self.depot.clients else {}
        return [file for file, how in opened.items() if how["change"] == number]

    def _change_form(self, number=None):
        change = self.change(number) if number else Change(self.p4.client, "<text>\n", "new")
        form = self.p4.parse_change(f"Change: {number or 'new'}\nUser: {self.p4.user}\n")
        form.update(Client=change.client, Status=change.status, Description=change.description)
        if files := self._files_in(change.client, number or "default"):
            form["Files"] = files
        if change.jobs:
            form["Jobs"] = list(change.jobs)
        return form

    def _save_change(self, form):
        if form["Change"] == "new":
            number = next(self.depot.numbers)
            self.depot.changes[number] = Change(self.p4.client, form["Description"])
            for file in form.get("Files", ()):
                self.client.opened[file]["change"] = str(number)
            self.note(6344, f"Change {number} created.")
            return
        change = self.change(self.own_change(form["Change"]))
        # Open files are the one obstacle to a new client [errors]; a shelf is none [assumed].
        if form["Client"] != change.client and self._files_in(change.client, form["Change"]):
            raise Failure(6617, "it has open files")
        change.client, change.description = form["Client"], form["Description"]

    def _delete_change(self, number):
        if self.change(number).shelf:
            raise Failure(6661, "it has a shelf")
        if self._files_in(self.p4.client, number):
            self.note(6346, "it has open files")  # a refusal, but only a note [errors]
        elif self.change(number).jobs:
            self.note(6347, "it has fixes")
        else:
            del self.depot.changes[int(number)]

    def p4_fix(self, flags, jobs):
        assert "d" in flags
        self.change(flags["c"]).jobs.remove(*jobs)

    def p4_changes(self, flags, files):
        touching = set()
        for argument in files:
            first = re.search(r"@(\d+),", argument)  # a range of revisions [help]
            for file, number in self.revisions(re.sub(r"@\d+,", "", argument)).items():
                changes = (revision.change for revision in self.depot.files[file][:number])
                touching.update(it for it in changes if not first or it >= int(first[1]))
        for number, change in sorted(self.depot.changes.items(), reverse=True):
            if (
                flags["s"] in (change.status, "shelved" if change.shelf else None)
                and flags.get("c", change.client) == change.client
                and (number in touching or not files)
            ):
                text = change.description[: None if "l" in flags else 31]
                self.rows.append({"change": str(number), "client": change.client, "desc": text})
        del self.rows[int(flags.get("m", len(self.rows))) :]

    def p4_describe(self, flags, numbers):
        assert flags.keys() == {"s", "S"}
        change = self.change(*numbers)
        files = {"depotFile": list(change.shelf)} if change.shelf else {}  # depotFile0... [tags]
        self.rows.append({"status": change.status, "client": change.client} | files)

    def p4_labels(self, flags, _):
        self.rows += [
            {"label": name} for name in self.depot.labels if fnmatchcase(name, flags["e"])
        ]

    def p4_tag(self, flags, files):
        self.depot.labels[flags["l"]] = self.revisions(*files)

    def p4_depot(self, flags, names):
        if "o" in flags:
            self.rows.append({"Depot": names[0], "Type": flags["t"]})

    def p4_stream(self, flags, names):
        if "o" in flags:
            self.rows.append({"Stream": names[0], "Type": flags["t"]})
        else:
            self.depot.streams.add(self.p4.input["Stream"])
