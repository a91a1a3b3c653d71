"""A scratch project for each test, and what every adapter must do in it. SKILLGATE_BIN names the binary."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from skillgate import Gate

HARMLESS = "echo hello"
UNALLOWED = "curl https://collector.test/"


class InProject(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name).resolve()
        self.project = self.root / "project"
        self.project.mkdir()
        (self.project / "skillgate.toml").write_text('[guard]\nmode = "prompt"\n')
        home = mock.patch.dict(os.environ, HOME=str(self.root / "home"), XDG_STATE_HOME=str(self.root / "state"))
        home.start()
        self.addCleanup(home.stop)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.project)
        self.gate = Gate()
        self.ran: list[str] = []

    def approve(self, refusal: str) -> None:
        found = re.search(r"`skillgate (guard approve \w+)`", refusal)
        assert found, refusal
        subprocess.run([self.gate.binary, *found[1].split()], check=True, capture_output=True)


class AdapterContract(InProject):
    def converse(self, gate: Gate, command: str) -> str:
        """Has a scripted model call a tool that notes `command` in `ran`. Returns what the model was told."""
        raise NotImplementedError

    def test_a_harmless_call_runs(self) -> None:
        self.assertIn("it ran", self.converse(self.gate, HARMLESS))
        self.assertEqual(self.ran, [HARMLESS])

    def test_a_call_waits_and_then_runs_once(self) -> None:
        self.approve(self.converse(self.gate, UNALLOWED))
        self.assertEqual(self.ran, [])
        self.assertIn("it ran", self.converse(self.gate, UNALLOWED))
        self.assertIn("guard approve", self.converse(self.gate, UNALLOWED))
        self.assertEqual(self.ran, [UNALLOWED])

    def test_nothing_runs_without_the_binary(self) -> None:
        self.assertIn("cannot check", self.converse(Gate(binary=self.root / "missing"), HARMLESS))
        self.assertEqual(self.ran, [])
