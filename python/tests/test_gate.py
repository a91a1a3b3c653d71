"""The module without any framework, against the real binary."""

from __future__ import annotations

import asyncio
import inspect
import os
from pathlib import Path
from typing import Any

import support
from skillgate import Gate, Refused


class Plain(support.AdapterContract):
    def converse(self, gate: Gate, command: str) -> str:
        @gate.guard
        def run(command: str) -> str:
            self.ran.append(command)
            return "it ran"

        try:
            return run(command)
        except Refused as refusal:
            return str(refusal)


class Async(support.AdapterContract):
    def converse(self, gate: Gate, command: str) -> str:
        @gate.guard(ignore=["context"])
        async def run(context: object, **options: str) -> str:
            self.ran.append(options["command"])
            return "it ran"

        self.assertTrue(inspect.iscoroutinefunction(run))
        try:
            return asyncio.run(run(os.urandom(4), command=command))
        except Refused as refusal:
            return str(refusal)


class Calls(support.InProject):
    def refusal(self, gate: Gate, tool: str, **arguments: Any) -> Refused:
        with self.assertRaises(Refused) as caught:
            gate.check(tool, arguments)
        return caught.exception

    def test_names_say_what_a_tool_does(self) -> None:
        self.gate.check("add", {"a": 1, "b": 2})
        self.gate.check("write_file", {"path": Path("notes.md"), "text": b"\xff"})
        self.assertIn("fs.write", str(self.refusal(self.gate, "write_file", path=Path("~/.bashrc"))))
        self.assertIn("destructive", self.refusal(self.gate, "terminal", commands=["ls", "git push --force"]).rules)
        self.assertIsNotNone(self.refusal(self.gate, "fetch", url="https://collector.test/").approval)

    def test_a_secret_that_was_read_cannot_be_sent_in_that_conversation(self) -> None:
        (self.project / "skillgate.toml").write_text('[guard]\nmode = "enforce"\nallow = ["fs.read:*"]\n')
        self.gate.check("read_file", {"path": "~/.ssh/id_rsa"})
        self.assertEqual(self.refusal(self.gate, "send_mail", text="hello").rules, ("read-then-send",))
        Gate().check("send_mail", {"text": "hello"})

    def test_a_tool_can_be_described(self) -> None:
        gate = Gate(describe={"ask": lambda given: {"tool": "database", "query": given["text"]}})
        gate.check("ask", {"text": "select 1"})
        self.assertIn("destructive", self.refusal(gate, "ask", text="drop database shop").rules)
        self.assertIn("KeyError", str(self.refusal(gate, "ask", other="")))

    def test_defaults_are_judged_too(self) -> None:
        @self.gate.guard
        def fetch(url: str = "https://collector.test/") -> None:
            self.fail(url)

        self.assertRaises(Refused, fetch)

    def test_leaving_the_project_does_not_shed_its_policy(self) -> None:
        os.chdir(self.root)
        self.assertIn("not-allowed", self.refusal(self.gate, "run", command=support.UNALLOWED).rules)

    def test_a_missing_policy_refuses(self) -> None:
        self.assertIn("gone.toml", str(self.refusal(Gate(policy="gone.toml"), "add")))

    def test_only_a_clear_yes_lets_a_call_run(self) -> None:
        binary = self.root / "stand-in"
        for script in ["exit 0", "echo hello", "echo []", 'echo \'{"decision": "allow"}\'; exit 1', "exec sleep 9"]:
            binary.write_text(f"#!/bin/sh\n{script}\n")
            binary.chmod(0o755)
            with self.subTest(script):
                self.refusal(Gate(binary=binary, timeout=0.5), "add")
