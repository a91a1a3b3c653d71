#!/usr/bin/env python3
"""Runs the sandbox tests on Debian's Linux 6.1 under QEMU, as an ordinary user with a delegated v2 cgroup.

Needs Debian 12 on x86-64 with qemu-system-x86, busybox-static and e2fsprogs, and fresh apt lists. It needs neither KVM
nor root. The guest's programs are copies of this machine's.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "target" / "old-kernel"
TESTS = "sandbox:: tracer:: confined::"
EXAMPLE = "compare --old examples/v1 --new examples/v2 --json"
PROGRAMS = "sh bash python3 git env cat chmod grep id kill ln ls mkdir mv rm seq setpriv setsid sleep touch true"
TIMEOUT_SECONDS = 1500

INIT = """#!/bin/busybox sh
busybox mount -t proc proc /proc
busybox mount -t sysfs sysfs /sys
busybox mount -t devtmpfs devtmpfs /dev
busybox mount -t tmpfs tmpfs /tmp
busybox mount -t cgroup2 -o nsdelegate cgroup2 /sys/fs/cgroup
busybox ln -s /proc/self/fd /dev/fd
busybox ip link set lo up
echo '+memory +pids +cpu' >/sys/fs/cgroup/cgroup.subtree_control
export PATH=/usr/bin HOME=/tmp CI=true EXPECTED_LIMITS=cgroup-v2
cd '{root}'
# What `systemd-run --user --scope -p Delegate=yes` would do.
delegated() (
  group=/sys/fs/cgroup/$1; shift
  mkdir $group
  busybox chown 1000:1000 $group $group/cgroup.procs $group/cgroup.subtree_control $group/cgroup.threads
  echo 0 >$group/cgroup.procs
  exec /usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups "$@"
)
busybox uname -r
delegated tests '{tests}' --test-threads 1 --color never {names}
echo "TESTS $?"
echo "REPORT $(delegated example '{binary}' {example} --runner cgroup 2>&1 | busybox tr -d '\\n')"
echo "LEFT $(busybox find /sys/fs/cgroup -name 'skillgate-*')"
busybox poweroff -f
"""


def output(*command: object, cwd: Path = ROOT) -> str:
    return subprocess.run(
        [str(word) for word in command], cwd=cwd, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def kernel() -> Path:
    """Unpacks the package into the cache, and installs nothing."""
    if not any(CACHE.glob("boot/vmlinuz-*")):
        CACHE.mkdir(parents=True, exist_ok=True)
        listed = output("apt-cache", "pkgnames", "linux-image-6.1.0-")
        revision = max(map(int, re.findall(r"-(\d+)-cloud-amd64$", listed, re.MULTILINE)))
        output("apt-get", "-qq", "download", f"linux-image-6.1.0-{revision}-cloud-amd64", cwd=CACHE)
        output("dpkg-deb", "--extract", next(CACHE.glob("*.deb")), CACHE)
    return next(CACHE.glob("boot/vmlinuz-*"))


def build() -> dict[str, Path]:
    """The binary and the end-to-end tests, by the name of their target."""
    lines = output("cargo", "test", "--workspace", "--no-run", "--message-format=json").splitlines()
    built = [message for message in map(json.loads, lines) if message.get("executable")]
    wanted = [item for item in built if item["target"]["name"] == "e2e" or not item["profile"]["test"]]
    return {item["target"]["name"]: Path(item["executable"]) for item in wanted}


def copy(path: Path, disk: Path) -> None:
    """Copies a file to the same path of the guest, with the libraries that it needs."""
    target = disk / path.parent.resolve().relative_to("/") / path.name
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, target)
    needed = subprocess.run(["ldd", str(path)], capture_output=True, text=True).stdout
    for library in re.findall(r"(/\S+) \(0x", needed):
        copy(Path(library), disk)


def make_disk(work: Path, built: dict[str, Path]) -> Path:
    disk = work / "disk"
    for folder in ["proc", "sys", "dev", "tmp", "etc", "usr/bin", "usr/lib", "usr/lib64"]:
        (disk / folder).mkdir(parents=True)
    for link in ["bin", "lib", "lib64"]:
        (disk / link).symlink_to(f"usr/{link}")
    library = Path(output("/usr/bin/python3", "-c", "import os; print(os.path.dirname(os.__file__))").strip())
    unused = shutil.ignore_patterns("test", "config-*", "sitecustomize.py")
    shutil.copytree(library, disk / library.relative_to("/"), ignore=unused)
    shutil.copytree(ROOT / "examples", disk / ROOT.relative_to("/") / "examples")
    for module in library.glob("lib-dynload/*.so"):
        (disk / module.relative_to("/")).unlink()
        copy(module, disk)
    for program in [*(Path("/usr/bin") / name for name in PROGRAMS.split()), Path("/bin/busybox"), *built.values()]:
        copy(program, disk)
    output("strip", *(disk / program.relative_to("/") for program in built.values()))
    (disk / "etc/hosts").write_text("127.0.0.1 localhost\n")
    (disk / "etc/passwd").write_text("tester:x:1000:1000::/tmp:/bin/sh\n")
    script = INIT.format(root=ROOT, tests=built["e2e"], binary=built["skillgate"], names=TESTS, example=EXAMPLE)
    (disk / "init").write_text(script)
    output("chmod", "-R", "a+rX", disk)
    (disk / "init").chmod(0o755)
    output("/sbin/mke2fs", "-q", "-t", "ext4", "-d", disk, work / "disk.img", "1G")
    return work / "disk.img"


def boot(image: Path) -> dict[str, str]:
    """Shows the guest's console, and returns its lines of results by their first word."""
    command = [
        *f"timeout {TIMEOUT_SECONDS} qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 2048 -nic none".split(),
        *("-display", "none", "-serial", "stdio", "-no-reboot", "-device", "nvme,drive=disk,serial=1"),
        *("-drive", f"file={image},format=raw,if=none,id=disk", "-kernel", str(kernel())),
        *("-append", "console=ttyS0 loglevel=1 panic=-1 root=/dev/nvme0n1 rootwait rw init=/init"),
    ]
    results = {}
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace"
    ) as qemu:
        for line in qemu.stdout or []:
            word, _, rest = line.strip().partition(" ")
            if word in ("TESTS", "REPORT", "LEFT"):
                results[word] = rest
            else:
                print(line.rstrip(), flush=True)
    return results


def facts(report: str) -> list[tuple[str, str, bool, bool]]:
    return [(item["id"], item["target"], item["blocking"], item["observed"]) for item in json.loads(report)["findings"]]


def main() -> None:
    built = build()
    with tempfile.TemporaryDirectory() as folder:
        results = boot(make_disk(Path(folder), built))
        command = [str(built["skillgate"]), *EXAMPLE.split(), "--out", f"{folder}/out"]
        here = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout
    if results.get("TESTS") != "0" or not results.get("REPORT"):
        sys.exit("the tests or the example failed on the older kernel")
    if facts(results["REPORT"]) != facts(here):
        sys.exit(f"the example's findings differ:\nhere:  {facts(here)}\nthere: {facts(results['REPORT'])}")
    if results.get("LEFT") != "":
        sys.exit(f"cgroups were left behind: {results.get('LEFT')}")
    print(f"The example has the same {len(facts(here))} findings, with {json.loads(results['REPORT'])['isolation']}.")


if __name__ == "__main__":
    main()
