"""Tickets from Python, shown to the real programs. Those must be on the PATH."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from mint_ticket import key_for_match, mint_ticket


class MintTicket(unittest.TestCase):
    def setUp(self):
        self.place = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.server = self.start("muster-server", "serve", "--bind", "127.0.0.1:0")
        ip, port = json.loads(self.server.stdout.readline())["addr"].split(":")
        self.addresses = [(ip, int(port))]
        self.key = (self.place / "muster-state/private.key").read_text()

    def start(self, *command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        return self.enterContext(
            subprocess.Popen([*command, "--json"], cwd=self.place, encoding="utf-8", **pipes)
        )

    def join(self, key, addresses=(), **claims):
        """The client's own row, or the code with which it was refused."""
        ticket = mint_ticket(self.key, [*addresses, *self.addresses], key, **claims)
        (self.place / "ticket").write_text(ticket)
        client = self.start("muster-client", "--ticket", "ticket")
        first = json.loads(client.stdout.readline())
        if first["event"] == "closed":
            return first["code"]
        print('{"cmd":"status"}', file=client.stdin, flush=True)
        status = next(line for line in map(json.loads, client.stdout) if "ok" in line)
        return next(row for row in status["players"] if row["key"] == key)

    def test_a_ticket_carries_every_claim(self):
        row = self.join("ada", name="Åda", party="duo", team="red", role="coach")
        claims = [row[claim] for claim in ["name", "party", "team", "role"]]
        self.assertEqual(claims, ["Åda", "duo", "red", "coach"])

    def test_priority_passes_a_lock(self):
        lock = {"cmd": "configure", "name": "roster.locked", "value": True}
        print(json.dumps(lock), file=self.server.stdin, flush=True)
        self.assertEqual(json.loads(self.server.stdout.readline()), {"ok": True})
        self.assertEqual(self.join("bob"), "locked")
        self.assertEqual(self.join("ada", priority=True)["name"], "ada")

    def test_a_long_name_is_cut_between_characters(self):
        row = self.join("k" * 64, name="界" * 200, party="p" * 64, role="observer")
        self.assertEqual([row["name"], row["role"]], ["界" * 32, "observer"])

    def test_an_ipv6_address_can_stand_beside_another(self):
        self.assertEqual(self.join("ada", [("::1", self.addresses[0][1])])["key"], "ada")

    def test_a_ticket_that_could_not_work_is_not_minted(self):
        bad = [{"key": ""}, {"key": "guest:1"}, {"key": "a\n"}, {"role": "coach"}, {"role": "Coach"},
               {"party": "p" * 65}, {"lifetime_sec": 0}]
        for claims in bad:
            with self.subTest(claims), self.assertRaises(ValueError):
                mint_ticket(self.key, self.addresses, **{"key": "ada", **claims})

    def test_another_matchs_key_is_refused(self):
        self.key = key_for_match(self.key, "match-1")
        self.assertEqual(self.join("ada"), "ticket_invalid")

    def test_a_matchs_key_is_the_one_that_the_server_derives(self):
        derived = key_for_match("AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eHyA=", "match-1")
        self.assertEqual(derived, "Np500be0uueHfbq5nVOlc3RxmZS+/Qbtfu4JXpcEEXQ=")
