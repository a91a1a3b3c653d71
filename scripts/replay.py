#!/usr/bin/env python3
"""Keeps real skills and plugins through three months of their history, and prints the counts and times.

Each is added as it was 13 weeks before its repository's newest commit, and updated week by week, approving whatever is
held. Then `sync` must restore them all in a clone that has only the lockfile. Reviews are static, so nothing of theirs
is run. Exits with 1 after any fault.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import posixpath
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
WEEKS = 13
SECONDS_PER_WEEK = 7 * 24 * 3600
LOCKFILE = "skills.lock.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
# The most files and bytes of an ordinary one, when it is added. It may grow to any size.
SKILL_SIZE = (40, 200_000)
PLUGIN_SIZE = (200, 1_000_000)
HELD = ("HOLD", "INCONCLUSIVE")
SETTLED = ("ACCEPTED", "MATCH", "GONE")

Document = dict[str, Any]


def git(folder: Path, *words: object) -> bytes:
    settings = ["-c", "user.name=replay", "-c", "user.email=replay@example.test"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(["git", *settings, *map(str, words)], cwd=folder, env=environment)


@dataclass(frozen=True)
class Blob:
    id: str
    size: int
    is_link: bool


@dataclass(frozen=True)
class Remote:
    """A repository that borrows a clone's objects, so that its branch can be moved without touching the clone."""

    name: str
    folder: Path
    # The newest commit of each week, from week 0.
    commits: tuple[str, ...]

    @staticmethod
    def of(clone: Path, name: str, folder: Path) -> Remote | None:
        """None if its history is too short, or lacks files."""
        lines = git(clone, "log", "--first-parent", "--format=%ct %H").decode().splitlines()
        history = [(int(date), commit) for date, commit in map(str.split, lines)]
        ends = [history[0][0] - (WEEKS - week) * SECONDS_PER_WEEK for week in range(WEEKS + 1)]
        if all(date > ends[0] for date, _ in history):
            return None
        commits = tuple(next(commit for date, commit in history if date <= end) for end in ends)
        if b"\n?" in git(clone, "rev-list", "--objects", "--no-walk", "--missing=print", *commits):
            return None
        git(folder.parent, "init", "--quiet", "--bare", "--initial-branch=main", folder)
        (folder / "objects/info/alternates").write_text(f"{clone / 'objects'}\n")
        return Remote(name, folder, commits)

    def move_to(self, week: int) -> None:
        git(self.folder, "update-ref", "refs/heads/main", self.commits[week])

    def files(self, week: int) -> dict[str, Blob]:
        found = {}
        for line in git(self.folder, "ls-tree", "-rlz", self.commits[week]).split(b"\0")[:-1]:
            facts, path = os.fsdecode(line).split("\t", 1)
            mode, kind, blob, size = facts.split()
            if kind == "blob":
                found[path] = Blob(blob, int(size), mode == "120000")
        return found

    def read(self, blob: Blob) -> bytes:
        return git(self.folder, "cat-file", "blob", blob.id)


@dataclass(frozen=True)
class Unit:
    """A skill or a plugin."""

    remote: Remote
    name: str
    folder: str
    is_plugin: bool

    def source(self) -> list[str]:
        address = f"{self.remote.folder.as_uri()}#main"
        return [address, "--plugin", self.name] if self.is_plugin else [f"{address}:{self.folder}", "--name", self.name]

    def lot(self) -> bytes:
        return hashlib.sha256(f"{self.remote.name} {self.name} {self.folder}".encode()).digest()


def beneath(files: dict[str, Blob], folder: str) -> dict[str, Blob]:
    prefix = f"{folder}/" if folder else ""
    return {path[len(prefix) :]: blob for path, blob in files.items() if path.startswith(prefix)}


def offered(remote: Remote) -> Iterator[Unit]:
    """Its skills in week 0, and the plugins that its marketplace lists within it, of ordinary size."""
    files = remote.files(0)
    folders = [posixpath.dirname(path) for path in files if path.endswith("/SKILL.md") and not files[path].is_link]
    units = [Unit(remote, posixpath.basename(folder), folder, False) for folder in folders]
    for entry in json.loads(remote.read(files[MARKETPLACE]))["plugins"] if MARKETPLACE in files else []:
        if isinstance(entry["source"], str):
            folder = posixpath.normpath(entry["source"])
            units.append(Unit(remote, entry["name"], "" if folder == "." else folder, True))
    for unit in units:
        sizes = [blob.size for blob in beneath(files, unit.folder).values()]
        most_files, most_bytes = PLUGIN_SIZE if unit.is_plugin else SKILL_SIZE
        if 0 < len(sizes) <= most_files and sum(sizes) <= most_bytes:
            yield unit


def draw(units: Iterable[Unit], count: int, taken: Iterable[Unit] = ()) -> list[Unit]:
    """From each repository in turn, in the order of a hash, so that no outcome has a say."""
    queues = defaultdict(list)
    for unit in sorted(units, key=Unit.lot):
        queues[unit.remote].append(unit)
    names, drawn = {unit.name for unit in taken}, []
    for unit in (unit for turn in zip_longest(*queues.values()) for unit in turn if unit):
        if unit.name not in names:
            names.add(unit.name)
            drawn.append(unit)
    if len(drawn) < count:
        sys.exit(f"the clones offer only {len(drawn)} of the {count} that are wanted; add more clones")
    return drawn[:count]


class Replay:
    def __init__(self, binary: Path, work: Path) -> None:
        self.binary, self.work = binary, work
        self.project = work / "project"
        self.times: dict[str, list[float]] = defaultdict(list)
        self.results: dict[str, Counter[str]] = defaultdict(Counter)
        self.faults: list[str] = []
        self.gone: set[str] = set()
        git(work, "init", "--quiet", self.project)

    def fault(self, text: str) -> None:
        self.faults.append(text)
        print(f"FAULT {text}", file=sys.stderr)

    def gate(self, step: str, project: Path, *words: str) -> Document:
        """Each project has a home of its own, and so no other's kept copies."""
        home = self.work / f"home-of-{project.name}"
        home.mkdir(exist_ok=True)
        started = time.perf_counter()
        done = subprocess.run(
            [str(self.binary), *words, "--json"],
            cwd=project,
            env={"HOME": str(home), "PATH": os.environ["PATH"]},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        self.times[step].append(time.perf_counter() - started)
        if done.returncode not in ((0, 2, 3) if step == "update" else (0,)):
            self.fault(f"`{' '.join(words)}` exited with {done.returncode}: {done.stderr.strip()}")
        document: Document = json.loads(done.stdout or "{}")
        return document

    def count(self, step: str, entries: Iterable[Document], expected: tuple[str, ...]) -> None:
        for entry in entries:
            self.results[step][entry["status"]] += 1
            if entry["status"] not in expected:
                self.fault(f"{step}: {entry.get('name')} is {entry['status']}")

    def add(self, unit: Unit) -> None:
        step = "add a plugin" if unit.is_plugin else "add a skill"
        document = self.gate(step, self.project, "add", *unit.source(), "--static", "--yes")
        self.count(step, [{"name": unit.name, "status": document.get("status", "ERROR")}], ("INSTALLED",))

    def update(self, week: int) -> None:
        entries = self.gate("update", self.project, "update", "--static").get("skills", [])
        self.count("update", entries, SETTLED + HELD)
        self.gone = {entry["name"] for entry in entries if entry["status"] == "GONE"}
        for entry in entries:
            name = entry["name"]
            if entry["status"] in HELD:
                answer = ["--approve", entry["skills"][0]["new"]["digest"], "--reason", "replayed"]
                document = self.gate("approve", self.project, "update", name, "--static", *answer)
                self.count("approve", document.get("skills", []), ("ACCEPTED",))
            if entry["status"] != "MATCH" or "movedFrom" in entry:
                moved = f", moved from {entry['movedFrom'] or 'the top'}" if "movedFrom" in entry else ""
                print(f"week {week}: {name} {entry['status']}{moved}", file=sys.stderr)

    def restore(self) -> Path:
        clone = self.work / "clone"
        git(self.project, "add", LOCKFILE)
        git(self.project, "commit", "--quiet", "--message", "Pin the skills")
        git(self.work, "clone", "--quiet", self.project, clone)
        self.count("sync", self.gate("sync", clone, "sync").get("skills", []), ("RESTORED",))
        self.count("verify", self.gate("verify", clone, "verify").get("skills", []), ("MATCH",))
        return clone

    def check_against_git(self, clone: Path, unit: Unit, pin: Document) -> None:
        """`verify` shows only that skillgate agrees with itself, so the files are also compared with upstream's."""
        folder = pin["source"]["plugin"].get("folder", "") if unit.is_plugin else pin["source"].get("path", "")
        newest, compared = beneath(unit.remote.files(WEEKS), folder), 0
        for path, blob in newest.items():
            placed = clone / pin["path"] / path
            # A plugin is placed without the other plugins' skills, and with its entry in its manifest.
            if blob.is_link or unit.is_plugin and (path.startswith(".claude-plugin/") or not placed.exists()):
                continue
            compared += 1
            if not placed.is_file() or placed.read_bytes() != unit.remote.read(blob):
                self.fault(f"{unit.name}: {path} is not as in the newest commit")
        if not compared:
            self.fault(f"{unit.name}: the newest commit has none of its files in {folder!r}")

    def print_table(self, units: list[Unit]) -> None:
        plugins, repositories = sum(unit.is_plugin for unit in units), len({unit.remote for unit in units})
        print(f"{len(units) - plugins} skills and {plugins} plugins of {repositories} repositories, {WEEKS} weeks\n")
        print("| Step | Commands | Results | In all | Slowest |\n|---|---|---|---|---|")
        for step, times in self.times.items():
            results = ", ".join(f"{count} {status}" for status, count in self.results[step].most_common())
            print(f"| {step} | {len(times)} | {results} | {sum(times):.1f} s | {max(times):.1f} s |")
        print(f"\nGone: {', '.join(sorted(self.gone)) or 'none'}. Faults: {len(self.faults)}.")


def open_remotes(clones: Path, folder: Path) -> Iterator[Remote]:
    folder.mkdir()
    for top in sorted(clones.iterdir()):
        heads = [*top.glob("HEAD"), *top.glob("*/HEAD")]
        clone = next((head.parent for head in heads if (head.parent / "objects").is_dir()), None)
        remote = Remote.of(clone, top.name, folder / top.name) if clone else None
        if remote:
            remote.move_to(0)
            yield remote


def replay(arguments: argparse.Namespace, work: Path) -> int:
    remotes = list(open_remotes(arguments.clones.resolve(), work / "remotes"))
    on_offer = [unit for remote in remotes for unit in offered(remote)]
    plugins = draw((unit for unit in on_offer if unit.is_plugin), arguments.plugins)
    units = draw((unit for unit in on_offer if not unit.is_plugin), arguments.skills, plugins) + plugins
    run = Replay(arguments.bin.resolve(), work)
    for unit in units:
        print(f"week 0: {unit.name} of {unit.remote.name}", file=sys.stderr)
        run.add(unit)
    for week in range(1, WEEKS + 1):
        for remote in remotes:
            remote.move_to(week)
        run.update(week)
    clone = run.restore()
    pins = json.loads((clone / LOCKFILE).read_text())["skills"]
    for unit in units:
        if unit.name not in pins:
            run.fault(f"{unit.name} has no pin")
        elif unit.name not in run.gone:
            run.check_against_git(clone, unit, pins[unit.name])
    run.print_table(units)
    return 1 if run.faults else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder of git clones with their history, which are only read")
    parser.add_argument("--bin", type=Path, default=ROOT / "target/release/skillgate")
    parser.add_argument("--skills", type=int, default=30)
    parser.add_argument("--plugins", type=int, default=5)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work in this new folder, and leave it")
    arguments = parser.parse_args()
    if arguments.keep:
        arguments.keep.mkdir(parents=True)
        return replay(arguments, arguments.keep.resolve())
    with tempfile.TemporaryDirectory() as work:
        return replay(arguments, Path(work).resolve())


if __name__ == "__main__":
    sys.exit(main())
