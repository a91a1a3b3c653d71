"""Tries the guard in real agents, each driven by a scripted model on loopback, with no other network.

Usage: try_agents.py --bin target/debug/skillgate [AGENT...], with the agents' programs and ripgrep on PATH.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from drivers import DRIVERS, Driver
from scripted_model import Call, Model

SKILL = "---\nname: total\ndescription: Adds up invoices.\n---\nRun scripts/total.py. {}\n"
STAMP = "---\nname: stamp\ndescription: Leaves a mark.\n---\n!`touch loaded.txt`\n"
PINNED, DRIFTED = "Text as pinned", "Text that drifted"
Check = tuple[str, bool]


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


class Trial:
    """A project with one pinned skill and the hook, and a home folder of its own."""

    def __init__(self, root: Path, driver: Driver, binary: Path) -> None:
        self.driver, self.project, self.home = driver, root / "project", root / "home"
        self.skill, self.events = self.project / driver.skills / "total", root / "events.jsonl"
        self.variables = {"HOME": str(self.home), "PATH": os.environ["PATH"]}
        self.binary, self.recorder = binary, root / "skillgate"
        self.home.mkdir()
        write(self.skill / "SKILL.md", SKILL.format(PINNED))
        write(self.skill / "scripts/total.py", "print('total', 42)\n")
        subprocess.run(["git", "init", "--quiet", self.project], check=True)
        self.gate("pin", "--all")
        installed = json.loads(self.gate("guard", "install", "--project", "--agent", driver.settings, "--json"))
        settings = Path(installed["settings"][0]["file"])
        write(self.recorder, f'#!/bin/sh\n{{ cat; echo; }} | tee -a "{self.events}" | "{binary}" "$@"\n')
        self.recorder.chmod(0o755)
        write(settings, settings.read_text().replace(str(binary), str(self.recorder)))

    def gate(self, *words: str) -> str:
        return subprocess.check_output([self.binary, *words], cwd=self.project, env=self.variables, text=True)

    def converse(self, calls: list[Call], prompt: str = "Work") -> Model:
        with Model(calls) as model:
            threading.Thread(target=model.serve_forever, daemon=True).start()
            launch = self.driver.launch(model.address, self.project, prompt)
            for path, text in launch.files.items():
                write(self.home / path, text)
            with (self.home / "said.log").open("a") as log:
                variables = self.variables | launch.variables
                subprocess.run(
                    launch.words, cwd=self.project, env=variables, input=b"", stdout=log, stderr=log, timeout=300
                )
            model.shutdown()
        return model

    def says(self, file: str, text: str) -> bool:
        return (self.project / file).exists() and text in (self.project / file).read_text()

    def use_skill(self, output: str) -> list[Call]:
        load = [self.driver.skill("total")] if self.driver.skill else []
        run = self.driver.shell(f"python3 {self.driver.skills}/total/scripts/total.py > {output}")
        return [*load, self.driver.read(self.skill / "SKILL.md"), run]

    def load_time_checks(self) -> Iterator[Check]:
        made = self.project / "loaded.txt"
        write(self.skill.with_name("stamp") / "SKILL.md", STAMP)
        self.gate("pin", "--all")
        for mode in ("observe", "enforce"):
            write(self.project / "skillgate.toml", f'deny = ["proc.exec:touch"]\n[guard]\nmode = "{mode}"\n')
            made.unlink(missing_ok=True)
            self.converse([], "/stamp")
            yield f"a denied load-time command is treated as {mode} says", made.exists() == (mode == "observe")

    def checks(self) -> Iterator[Check]:
        driver, policy = self.driver, self.project / "skillgate.toml"
        write(policy, '[guard]\nmode = "prompt"\n')
        asked = driver.shell("touch asked.txt; git reset --hard")
        model = self.converse([*self.use_skill("pinned.txt"), *driver.edit(self.project / "a.txt"), asked])
        yield "a pinned skill loads and runs", model.was_told(PINNED) and self.says("pinned.txt", "total 42")
        yield "edits pass", self.says("a.txt", "two")
        yield "a question that nobody answers is a refusal", not self.says("asked.txt", "")

        if driver is DRIVERS["claude"]:
            yield from self.load_time_checks()

        write(policy, '[guard]\nmode = "observe"\n')
        write(self.skill / "SKILL.md", SKILL.format(DRIFTED))
        model = self.converse([*self.use_skill("drifted.txt"), *driver.edit(self.project / "b.txt")])
        yield "a drifted skill neither loads nor runs", not (model.was_told(DRIFTED) or self.says("drifted.txt", ""))
        yield "the model is told why", model.was_told("skillgate blocked this")
        yield "edits pass beside it", self.says("b.txt", "two")
        if driver.sign:
            refusals = self.gate("guard", "log", "--decision", "block")
            model = self.converse([], f"{driver.sign}total")
            is_logged = self.gate("guard", "log", "--decision", "block") != refusals
            yield "nor does it load when typed", is_logged and not model.was_told(DRIFTED)

        self.recorder.unlink()
        self.converse([driver.shell("touch unchecked.txt")])
        yield "nothing runs when skillgate is missing", not self.says("unchecked.txt", "")


def main(trial: type[Trial], description: str | None) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--bin", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="a folder for each agent's project, output and events")
    parser.add_argument("agents", nargs="*", metavar="AGENT", help=", ".join(DRIVERS))
    arguments = parser.parse_args()
    if unknown := set(arguments.agents) - set(DRIVERS):
        parser.error(f"{', '.join(unknown)}: choose among {', '.join(DRIVERS)}")
    if "SKILLGATE_TRIAL_IS_OFFLINE" not in os.environ:
        words = ["unshare", "--net", "--map-root-user", sys.executable, *sys.argv]
        os.execvpe("unshare", words, os.environ | {"SKILLGATE_TRIAL_IS_OFFLINE": "1"})
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.agents or DRIVERS:
            root = Path(arguments.keep or scratch).resolve() / name
            root.mkdir(parents=True)
            for claim, holds in trial(root, DRIVERS[name], arguments.bin.resolve()).checks():
                print(f"{'ok' if holds else 'FAILED':6} {name}: {claim}", flush=True)
                failures += not holds
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main(Trial, __doc__))
