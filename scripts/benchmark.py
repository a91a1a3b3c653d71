#!/usr/bin/env python3
"""Measures the figures in docs/measurements.md. Build with `cargo build --release` first."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
HEADER = "---\nname: probe\ndescription: Works.\n---\n"
# Each is the interpreter, the file, and its text.
WORKLOADS = {
    "a small Python script": ("python3", "work.py", "import json\nprint(json.dumps([1]))\n"),
    "Python with many imports": ("python3", "work.py", "import asyncio, csv, decimal, http.client, sqlite3\n"),
    "a small Node script": ("node", "work.js", "console.log(1);\n"),
    "300 processes": ("bash", "work.sh", "for n in $(seq 300); do /bin/true; done\n"),
    "20,000 opened files": ("python3", "work.py", "for _ in range(20_000):\n    open(__file__).close()\n"),
}

SECTION = (
    "## Step {0}\n\nRead the figures for region {0}, and explain what changed since the last quarter. " * 2 + "\n\n"
)
FENCE = "```bash\npython3 scripts/tool0.py report.csv --region {0}\n```\n\n"
FUNCTION = """
def region_{0}(path):
    rows = json.loads(Path(path).read_text())
    totals = [row["amount"] * {0} for row in rows if row.get("region") == "r{0}"]
    return {{"count": len(totals), "sum": sum(totals), "label": f"region {0} of {{path}}"}}
"""


def write_skill(folder: Path, scripts: int = 1, edit: str = "") -> None:
    """With one script it has the size of the median public skill: 3 files and 21 KB."""
    (folder / "scripts").mkdir(parents=True)
    header = f"---\nname: {folder.name}\ndescription: Reports on regions.\n---\n\nSee [the notes](notes.md).\n\n"
    (folder / "SKILL.md").write_text(header + "".join(SECTION.format(n) + FENCE.format(n % 3) for n in range(30)))
    (folder / "notes.md").write_text("".join(SECTION.format(n) for n in range(40)))
    for number in range(scripts):
        body = "".join(FUNCTION.format(number * 100 + n) for n in range(30))
        (folder / f"scripts/tool{number}.py").write_text(f"import json\nfrom pathlib import Path\n{body}{edit}")
        edit = ""


class Bench:
    """A scratch project in which commands are timed."""

    def __init__(self, binary: Path, work: Path) -> None:
        self.binary, self.work = binary, work
        self.environment = {"HOME": str(work / "home"), "PATH": "/usr/bin:/bin:/usr/local/bin"}

    def call(self, *command: object, feed: str = "", codes: tuple[int, ...] = (0, 2)) -> tuple[float, float]:
        """Returns milliseconds, and the peak MiB of the largest process, sandboxed ones included."""
        shutil.rmtree(self.work / "out", ignore_errors=True)
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
            given.write(feed.encode())
            given.seek(0)
            words, started = [*map(str, command)], time.perf_counter()
            child = subprocess.Popen(words, cwd=self.work, env=self.environment, stdin=given, stdout=said, stderr=said)
            _, status, usage = os.wait4(child.pid, 0)
            elapsed, child.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
            if child.returncode not in codes:
                said.seek(0)
                sys.exit(f"{' '.join(words)} exited with {child.returncode}:\n{said.read().decode()}")
        return elapsed * 1000, usage.ru_maxrss / 1024

    def git(self, folder: Path, *arguments: str) -> str:
        return subprocess.check_output(["git", "-C", folder, *arguments], env=self.environment, text=True).strip()

    def median(self, repeats: int, *command: object) -> float:
        return statistics.median(self.call(*command)[0] for _ in range(repeats))

    def cost(self, repeats: int, *arguments: object, codes: tuple[int, ...] = (0, 2)) -> str:
        times, memory = zip(*(self.call(self.binary, *arguments, codes=codes) for _ in range(repeats)), strict=True)
        return f"{statistics.median(times):,.0f} ms, {max(memory):.0f} MiB"

    def write(self, path: str, text: str) -> None:
        (self.work / path).parent.mkdir(parents=True, exist_ok=True)
        (self.work / path).write_text(text)

    def update(self, old: dict[str, str], new: dict[str, str], *flags: object) -> tuple[object, ...]:
        """Writes two versions, and returns the arguments that compare them."""
        for side, files in (("old", old), ("new", new)):
            shutil.rmtree(self.work / side, ignore_errors=True)
            for path, text in {"SKILL.md": HEADER + side, **files}.items():
                self.write(f"{side}/{path}", text)
        return compare("old", "new", *flags)

    def scripted(self, interpreter: str, file: str, text: str, **more: object) -> tuple[object, ...]:
        scenario = {"command": [interpreter, f"/skill/{file}"], "timeoutMs": 120_000, **more}
        self.write("task.json", json.dumps(scenario))
        return self.update({file: text}, {file: text + "\n"}, "--scenario", "task.json")

    def pin(self, count: int) -> None:
        for number in range(count):
            if not (folder := self.work / f".claude/skills/s{number}").exists():
                write_skill(folder)
        self.call(self.binary, "pin", "--all")


def compare(old: object, new: object, *flags: object, cached: bool = False) -> tuple[object, ...]:
    return ("compare", "--old", old, "--new", new, "--out", "out", *flags, *([] if cached else ["--no-cache"]))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def speed(bench: Bench) -> None:
    table("Script", "Four native runs", "`compare`", "Ratio", "One run traced by skillgate", "By `strace -f`")
    bench.write("checks/verify.py", "import json, pathlib\n")
    for label, (interpreter, file, text) in WORKLOADS.items():
        arguments = bench.scripted(interpreter, file, text, checks="checks", verify=["python3", "/checks/verify.py"])
        natively = f"for n in 1 2 3 4; do {interpreter} old/{file} && python3 checks/verify.py; done"
        # In turns, so that a change in the machine's speed meets both.
        pairs = [(bench.call("sh", "-c", natively)[0], bench.call(bench.binary, *arguments)[0]) for _ in range(9)]
        native, whole = map(statistics.median, zip(*pairs, strict=True))
        arguments = bench.scripted(interpreter, file, text, repetitions=5)
        serial = bench.median(3, bench.binary, *arguments, "--jobs", 1) / 10
        straced = bench.median(5, "strace", "-f", "-o", "/dev/null", interpreter, f"old/{file}")
        row(
            label,
            f"{native:.0f} ms",
            f"{whole:.0f} ms",
            f"{whole / native:.2f}",
            f"{serial:.0f} ms",
            f"{straced:.0f} ms",
        )


def commands(bench: Bench) -> None:
    table("What", "Cost")
    old, new = EXAMPLES / "v1", EXAMPLES / "v2"
    bench.write("true.json", json.dumps({"command": ["true"], "repetitions": 5}))
    bench.write("suite.json", json.dumps({"scenarios": ["true.json"] * 10}))
    hundred = bench.median(5, bench.binary, *compare(old, old, "--scenario", "suite.json", "--jobs", 1))
    row("One sandbox: start, run `true`, end, store the evidence", f"{hundred / 100:.1f} ms")
    row("The example comparison", bench.cost(15, *compare(old, new)))
    row("The same with its scenario", bench.cost(15, *compare(old, new, "--scenario", EXAMPLES / "task/scenario.json")))
    write_skill(bench.work / "a")
    write_skill(bench.work / "b", edit="unused = 1\n")
    row("`compare --static`, a typical skill", bench.cost(15, *compare("a", "b", "--static")))
    for count in (1, 100):
        bench.pin(count)
        confined = bench.cost(100, "run", "--skill", ".claude/skills/s0", "--", "true")
        row(f"`run -- true`, in a project with {count} pinned", confined)
    calls = {"an ordinary command": "git status", "a pinned script": "python3 .claude/skills/s7/scripts/tool0.py"}
    for label, command in calls.items():
        event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(bench.work), "tool_name": "Bash"}
        feed = json.dumps({**event, "tool_input": {"command": command}})
        times = sorted(bench.call(bench.binary, "hook", feed=feed, codes=(0,))[0] for _ in range(500))
        row(f"`hook`, 100 pins, {label}", f"{times[250]:.1f} ms, p99 {times[495]:.1f} ms")


def cache(bench: Bench) -> None:
    table("Comparison", "With `--no-cache`", "Filling the cache", "Repeated", "Repeated, of the first")
    write_skill(bench.work / "a", scripts=10)
    write_skill(bench.work / "b", scripts=10, edit="unused = 1\n")
    example = (EXAMPLES / "v1", EXAMPLES / "v2")
    cases: dict[str, tuple[object, ...]] = {
        "The example": example,
        "With its scenario": (*example, "--scenario", EXAMPLES / "task/scenario.json"),
        "A skill of ten scripts, `--static`": ("a", "b", "--static"),
    }
    for label, arguments in cases.items():
        rounds = []
        for _ in range(15):
            shutil.rmtree(bench.work / "home/.cache", ignore_errors=True)
            rounds.append([bench.call(bench.binary, *compare(*arguments, cached=it))[0] for it in (False, True, True)])
        if "cached" not in json.loads((bench.work / "out/report.json").read_text())["skills"][0]:
            sys.exit(f"{label}: the repeat did not come from the cache")
        without, first, again = map(statistics.median, zip(*rounds, strict=True))
        row(label, f"{without:.0f} ms", f"{first:.0f} ms", f"{again:.0f} ms", f"{again / without:.2f}")


def growth(bench: Bench) -> None:
    def static(make: Callable[[int], dict[str, str]], size: int) -> str:
        return bench.cost(3, *bench.update({}, make(size), "--static"))

    def traced(script: str, size: int) -> str:
        return bench.cost(
            1, *bench.scripted("python3", "work.py", f"import os\nfor n in range({size}):\n    {script}\n")
        )

    def skills(size: int) -> str:
        for number in range(size):
            write_skill(bench.work / f"old{size}/s{number}")
            write_skill(bench.work / f"new{size}/s{number}", edit="" if number % 100 else "unused = 1\n")
        return bench.cost(3, *compare(f"old{size}", f"new{size}"))

    def pins(size: int) -> str:
        bench.pin(size)
        return bench.cost(3, "verify")

    cases: list[tuple[str, int, Callable[[int], str]]] = [
        ("new scripts", 100, partial(static, lambda size: {f"s{n}.py": FUNCTION.format(n) for n in range(size)})),
        (
            "KB in one script",
            100,
            partial(static, lambda size: {"a.py": "".join(map(FUNCTION.format, range(size * 4)))}),
        ),
        ("findings", 1000, partial(static, lambda size: {"a.sh": "".join(f"curl h{n}.test\n" for n in range(size))})),
        ("different events in a run", 2000, partial(traced, "os.path.exists(f'/tmp/{n}')")),
        ("traced calls in a run", 100_000, partial(traced, "os.stat('/tmp')")),
        ("skills in a collection, 1% changed", 100, skills),
        ("pins to `verify`", 100, pins),
    ]
    table("Size", "At that size", "At ten times it")
    for label, size, measure in cases:
        row(f"{size:,} {label}", measure(size), measure(size * 10))


def outdated(bench: Bench) -> None:
    table("Since they were pinned", "Bare `git` calls", "`outdated`", "Ratio", "Middle half of the ratios")
    bench.write("home/.gitconfig", "[user]\nname = T\nemail = t@a.test\n[uploadpack]\nallowFilter = true\n")
    remotes = [bench.work / f"remotes/r{number}" for number in range(10)]

    def publish(remote: Path, edit: str) -> str:
        shutil.rmtree(remote / "skills", ignore_errors=True)
        for number in range(10):
            write_skill(remote / f"skills/{remote.name}s{number}", edit=edit)
        for step in (("-c", "init.defaultBranch=main", "init", "-q"), ("add", "-A"), ("commit", "-qm", "Change")):
            bench.git(remote, *step)
        return bench.git(remote, "rev-parse", "HEAD")

    def ask(clones: Path, remote: Path) -> None:
        """The least that tells which folders have changed."""
        commits = (pinned[remote], bench.git(remote, "ls-remote", f"file://{remote}").split()[0])
        if commits[0] != commits[1]:
            bench.git(clones, "init", "-q", "--template=", remote.name)
            fetch = ("-c", "core.fsync=none", "fetch", "-q", "--no-tags", "--no-auto-gc", "--filter=blob:none")
            bench.git(clones / remote.name, *fetch, "--depth=1", f"file://{remote}", *commits)
            for commit in commits:
                bench.git(clones / remote.name, "ls-tree", "-r", commit)

    def bare() -> float:
        # As many repositories at a time as skillgate takes.
        with tempfile.TemporaryDirectory() as clones, ThreadPoolExecutor(8) as pool:
            started = time.perf_counter()
            list(pool.map(partial(ask, Path(clones)), remotes))
            return (time.perf_counter() - started) * 1000

    pinned = {remote: publish(remote, "") for remote in remotes}
    for remote in remotes:
        bench.call(bench.binary, "add", f"file://{remote}#main", "--only", "*", "--static", "--yes", codes=(0,))
    done = 0
    for label, changed in (("Nothing changed", 0), ("3 repositories changed", 3), ("All 10 changed", 10)):
        for remote in remotes[done:changed]:
            publish(remote, "unused = 1\n")
        done = changed
        said = subprocess.check_output([bench.binary, "outdated", "--json"], cwd=bench.work, env=bench.environment)
        found = Counter(skill["status"] for skill in json.loads(said)["skills"])
        if found != Counter(BEHIND=10 * changed, CURRENT=100 - 10 * changed):
            sys.exit(f"{label}, and `outdated` says {dict(found)}")
        pairs = [(bare(), bench.call(bench.binary, "outdated", codes=(0,))[0]) for _ in range(31)]
        low, ratio, high = statistics.quantiles(whole / needed for needed, whole in pairs)
        needed, whole = map(statistics.median, zip(*pairs, strict=True))
        row(label, f"{needed:.0f} ms", f"{whole:.0f} ms", f"{ratio:.2f}", f"{low:.2f} to {high:.2f}")


def mcp(bench: Bench) -> None:
    """The two connections take turns, so that both meet the same load."""
    table("A tool call", "Direct", "Through `mcp run`", "Added, median", "Added, p99")
    tools = [{"name": f"tool{number}", "description": SECTION.format(number)} for number in range(30)]
    offer = {"instructions": "", "tools": tools, "prompts": [], "resources": [], "resourceTemplates": []}
    bench.write("offer.json", json.dumps(offer))
    shutil.copy(ROOT / "tests/servers/plain.py", bench.work / "server.py")
    server = ["python3", "server.py"]
    bench.pin(100)
    bench.call(bench.binary, "mcp", "pin", "sums", "--", *server, codes=(0,))
    bench.call(bench.binary, "guard", "mode", "enforce", codes=(0,))

    def start(command: list[str]) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        return subprocess.Popen(command, cwd=bench.work, env=bench.environment, stdin=pipe, stdout=pipe)

    def call(peer: subprocess.Popen[bytes], number: int, arguments: dict[str, str]) -> float:
        params = {"name": "tool0", "arguments": arguments}
        line = json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}) + "\n"
        assert peer.stdin and peer.stdout
        started = time.perf_counter()
        os.write(peer.stdin.fileno(), line.encode())
        answer, elapsed = peer.stdout.readline(), time.perf_counter() - started
        if b"done" not in answer:
            sys.exit(f"the call failed: {answer!r}")
        return elapsed * 1000

    with start(server) as direct, start([str(bench.binary), "mcp", "run", "sums", "--", *server]) as proxied:
        for label, arguments in (("With text", {"book": "ledger"}), ("With a path", {"path": "offer.json"})):
            pairs = [(call(direct, number, arguments), call(proxied, number, arguments)) for number in range(2000)]
            added = statistics.quantiles((after - before for before, after in pairs), n=100)
            figures = (*map(statistics.median, zip(*pairs, strict=True)), added[49], added[98])
            row(label, *(f"{figure:.2f} ms" for figure in figures))


def refusals(bench: Bench) -> None:
    table("Past a limit, with 1 GiB of data segment and 20 s of CPU", "Time to refuse")
    cases = {
        "20,001 files": {f"f/{n}": "" for n in range(20_001)},
        "65 folders deep": {"d/" * 65 + "f": ""},
        "a file of 4 GiB": {"huge": ""},
    }
    for label, files in cases.items():
        arguments = bench.update({}, files)
        if "huge" in files:
            os.truncate(bench.work / "new/huge", 4 << 30)
        elapsed, _ = bench.call("prlimit", f"--data={1 << 30}", "--cpu=20", bench.binary, *arguments, codes=(1,))
        row(label, f"{elapsed:.0f} ms")


def repeats(bench: Bench) -> None:
    table("Under load on every core", "Verdicts", "Different sets of findings")
    spin = [sys.executable, "-c", "import time\nend = time.time() + 3600\nwhile time.time() < end: pass"]
    load = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0)]
    ways = {"The example": (), "With its scenario": ("--scenario", EXAMPLES / "task/scenario.json")}
    try:
        for label, flags in ways.items():
            verdicts, findings = Counter[str](), set()
            for _ in range(250):
                bench.call(bench.binary, *compare(EXAMPLES / "v1", EXAMPLES / "v2", *flags), codes=(0, 2, 3))
                report = json.loads((bench.work / "out/report.json").read_text())
                verdicts[report["status"]] += 1
                findings.add(tuple((each["id"], each["blocking"], each["observed"]) for each in report["findings"]))
            row(label, ", ".join(f"{count} {status}" for status, count in verdicts.items()), len(findings))
    finally:
        for process in load:
            process.kill()


def main() -> None:
    parts = {part.__name__: part for part in (speed, commands, cache, growth, outdated, mcp, refusals, repeats)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "target/release/skillgate")
    parser.add_argument("--only", action="append", choices=parts)
    options = parser.parse_args()
    for name in options.only or parts:
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "home").mkdir()
            parts[name](Bench(options.bin.resolve(), Path(folder)))


if __name__ == "__main__":
    main()
