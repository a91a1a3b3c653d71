#!/usr/bin/env python3
"""Measures the figures in docs/measurements.md. Build with `cargo build --release` first."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINARY = str(ROOT / "target" / "release" / "skillgate")
EXAMPLES = ROOT / "examples"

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


def run(work: Path, *arguments: object) -> tuple[float, float]:
    """Returns milliseconds, and the peak MiB of the largest process, sandboxed ones included."""
    shutil.rmtree(work / "out", ignore_errors=True)
    environment = {"HOME": str(work), "PATH": "/usr/local/bin:/usr/bin:/bin"}
    started = time.perf_counter()
    child = subprocess.Popen([BINARY, *map(str, arguments)], cwd=work, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    elapsed = time.perf_counter() - started
    if os.waitstatus_to_exitcode(status) not in (0, 2):
        sys.exit(f"skillgate {arguments} failed")
    return elapsed * 1000, usage.ru_maxrss / 1024


def measure(label: str, work: Path, repeats: int, *arguments: object, per: int = 1) -> None:
    results = [run(work, *arguments) for _ in range(repeats)]
    median = statistics.median(milliseconds for milliseconds, _ in results) / per
    print(f"| {label} | {median:,.1f} ms | {max(memory for _, memory in results):.0f} MiB |", flush=True)


def compare(old: object, new: object, *flags: object) -> tuple[object, ...]:
    return ("compare", "--old", old, "--new", new, "--out", "out", *flags)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        print("| What | Median time | Peak memory |\n|---|---|---|")
        old, new = EXAMPLES / "v1", EXAMPLES / "v2"
        (work / "true.json").write_text(json.dumps({"command": ["true"], "repetitions": 5}))
        (work / "suite.json").write_text(json.dumps({"scenarios": ["true.json"] * 10}))
        suite = compare(old, old, "--scenario", "suite.json", "--jobs", 1)
        measure("One sandbox: start, run `true`, end, store the evidence", work, 5, *suite, per=100)
        measure("The example comparison", work, 15, *compare(old, new))
        measure(
            "The same with its scenario", work, 15, *compare(old, new, "--scenario", EXAMPLES / "task/scenario.json")
        )
        for scripts in (1, 10, 100):
            write_skill(work / f"a{scripts}", scripts)
            write_skill(work / f"b{scripts}", scripts, "unused = 1\n")
            label = "a typical skill" if scripts == 1 else f"{scripts} scripts"
            measure(f"`compare --static`, {label}", work, 15, *compare(f"a{scripts}", f"b{scripts}", "--static"))
        for number in range(100):
            write_skill(work / f".claude/skills/s{number}")
        run(work, "pin", "--all")
        measure("`verify`, 100 typical skills", work, 15, "verify")
        for number in range(1000):
            write_skill(work / f"old/s{number}")
            write_skill(work / f"new/s{number}", edit="unused = 1\n" if number < 10 else "")
        measure("Two collections of 1,000 typical skills, 10 changed", work, 3, *compare("old", "new"))


if __name__ == "__main__":
    main()
