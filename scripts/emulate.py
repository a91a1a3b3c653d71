#!/usr/bin/env python3
"""Runs the sandbox tests and the example in QEMU, on Debian's Linux 6.1, as an ordinary user with a delegated cgroup.

Needs Debian 12 on x86-64 with e2fsprogs and qemu-system-x86, and for aarch64 also qemu-system-arm,
gcc-aarch64-linux-gnu and libc6-dev-arm64-cross. It needs neither KVM nor root, and installs nothing: the guest and the
Rust that builds for aarch64 are Debian's packages, unpacked in target/emulated.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "target" / "emulated"
TESTS = ["sandbox::", "tracer::", "confined::"]
EXAMPLE = "compare --old examples/v1 --new examples/v2 --json"
PACKAGES = "bash busybox-static coreutils dash git grep libgcc-s1 libseccomp-dev procps python3 strace util-linux"
TIMEOUT_SECONDS = 1500


class Guest(NamedTuple):
    debian: str
    machine: str
    console: str


GUESTS = {
    "x86_64": Guest("amd64", "-cpu max", "ttyS0"),
    # Not `max`, whose pointer authentication is slow to emulate.
    "aarch64": Guest("arm64", "-machine virt -cpu cortex-a72", "ttyAMA0"),
}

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
busybox uname -mr
delegated tests '{tests}' --test-threads 1 --color never {names}
echo "TESTS $?"
echo "REPORT $(delegated example '{binary}' {example} --runner cgroup 2>&1 | busybox tr -d '\\n')"
echo "LEFT $(busybox find /sys/fs/cgroup -name 'skillgate-*')"
busybox poweroff -f
"""


def output(*command: object, cwd: Path = ROOT, **variables: str) -> str:
    words, environment = [str(word) for word in command], os.environ | variables
    return subprocess.run(words, cwd=cwd, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


class Debian:
    """One architecture's packages, through an apt that keeps its state in the cache."""

    def __init__(self, architecture: str) -> None:
        self.architecture, self.top = architecture, CACHE / architecture
        self.state = self.top / "apt"
        settings = {
            "Dir::State": self.state,
            "Dir::State::status": "/dev/null",
            "Dir::Cache": self.state,
            "Dir::Cache::archives": self.state / "archives",
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "APT::Sandbox::User": "root",
            "Acquire::IndexTargets::deb::DEP-11::DefaultEnabled": "false",
        }
        self.options = [f"--option={name}={value}" for name, value in settings.items()]
        self.has_lists = False

    def apt(self, tool: str, *arguments: str, cwd: Path = ROOT) -> str:
        if not self.has_lists:
            for folder in ["lists/partial", "archives/partial"]:
                (self.state / folder).mkdir(parents=True, exist_ok=True)
            output("apt-get", "-qq", *self.options, "update")
            self.has_lists = True
        return output(tool, *self.options, *arguments, cwd=cwd)

    def with_dependencies(self, packages: str) -> list[str]:
        plan = self.apt("apt-get", "--simulate", "--no-install-recommends", "install", *packages.split())
        return re.findall(r"^Inst (\S+)", plan, re.MULTILINE)

    def unpack(self, packages: list[str], into: Path) -> None:
        """`into` appears only when it is whole."""
        with tempfile.TemporaryDirectory(dir=self.top) as folder:
            work, root = Path(folder), Path(folder, "root")
            self.apt("apt-get", "-qq", "download", *packages, cwd=work)
            for name in ["bin", "lib", "lib64", "sbin"]:
                (root / "usr" / name).mkdir(parents=True)
                (root / name).symlink_to(f"usr/{name}")
            for package in work.glob("*.deb"):
                script = 'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink --exclude=./usr/share/doc'
                output("bash", "-o", "pipefail", "-c", script, package, cwd=root)
            root.rename(into)

    def system(self) -> Path:
        """Named after its packages, so that a changed list is unpacked anew."""
        root = self.top / "+".join(PACKAGES.split())
        if not root.exists():
            self.unpack(self.with_dependencies(PACKAGES), root)
        # As installing would. Bytecode is the same on every architecture, and slow to make under emulation.
        output("/usr/bin/python3", "-m", "compileall", "-qq", "-s", root, "-p", "/", *root.glob("usr/lib/python3.*"))
        return root

    def kernel(self) -> Path:
        root = self.top / "kernel"
        if not root.exists():
            current = self.apt("apt-cache", "depends", f"linux-image-cloud-{self.architecture}")
            self.unpack(re.findall(r"Depends: (linux-image-\S+)", current), root)
        return next(root.glob("boot/vmlinuz-*"))


def cross_compiler(foreign: Debian) -> Path:
    """Debian's newest rustc, with its standard library for the other architecture beside its own."""
    root, library = CACHE / "amd64/rust", foreign.top / "rust"
    if not (root.exists() and library.exists()):
        for folder in [root, library]:
            shutil.rmtree(folder, ignore_errors=True)
        native = Debian("amd64")
        needed = native.with_dependencies("rustc-web")
        installed = output("dpkg-query", "--show", "--showformat=${db:Status-Status}:${Package} ").split()
        native.unpack([name for name in needed if "rust" in name or f"installed:{name}" not in installed], root)
        foreign.unpack(["libstd-rust-web-dev"], library)
        for target in library.glob("usr/lib/**/rustlib/*-linux-gnu"):
            target.rename(root / target.relative_to(library))
    rustc = root / "rustc"
    libraries = f"LD_LIBRARY_PATH='{root}/usr/lib/x86_64-linux-gnu:{root}/usr/lib'"
    rustc.write_text(f"#!/bin/sh\n{libraries} exec '{root}/usr/bin/rustc' --sysroot '{root}/usr' \"$@\"\n")
    rustc.chmod(0o755)
    return rustc


def build(*flags: object, **variables: str) -> dict[str, Path]:
    """The binary and the end-to-end tests, by the name of their target."""
    command = ["cargo", "test", "--workspace", "--test", "e2e", "--no-run", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, output(*command, *flags, cwd=ROOT, **variables).splitlines())
    return {item["target"]["name"]: Path(item["executable"]) for item in messages if item.get("executable")}


def cross_build(architecture: str, debian: Debian) -> dict[str, Path]:
    """With libseccomp linked in, as in the packages."""
    triple, tools = f"{architecture}-unknown-linux-gnu", f"{architecture}-linux-gnu"
    variables = {
        "RUSTC": str(cross_compiler(debian)),
        f"CARGO_TARGET_{triple.upper().replace('-', '_')}_LINKER": f"{tools}-gcc",
        "CARGO_PROFILE_DEV_DEBUG": "0",
        "LIBSECCOMP_LINK_TYPE": "static",
        "LIBSECCOMP_LIB_PATH": str(debian.top / "libseccomp"),
    }
    # In a folder of its own, or the linker would take the guest's other libraries too.
    archive = debian.top / "libseccomp/libseccomp.a"
    if not archive.exists():
        archive.parent.mkdir(exist_ok=True)
        shutil.copy(debian.system() / "usr/lib" / tools / archive.name, archive)
    return build("--target", triple, "--target-dir", debian.top / "build", **variables)


def make_disk(work: Path, system: Path, built: dict[str, Path], architecture: str, tests: list[str]) -> Path:
    disk = work / "disk"
    output("cp", "--archive", system, disk)
    for folder in ["proc", "sys", "dev", "tmp"]:
        (disk / folder).mkdir(exist_ok=True)
    # The tests were compiled with these paths in them.
    shutil.copytree(ROOT / "examples", disk / ROOT.relative_to("/") / "examples")
    for program in built.values():
        copy = disk / program.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        output(f"{architecture}-linux-gnu-strip", "-o", copy, program)
    (disk / "etc/hosts").write_text("127.0.0.1 localhost\n")
    (disk / "etc/passwd").write_text("tester:x:1000:1000::/tmp:/bin/sh\n")
    names = " ".join(tests)
    script = INIT.format(root=ROOT, tests=built["e2e"], binary=built["skillgate"], names=names, example=EXAMPLE)
    (disk / "init").write_text(script)
    output("chmod", "-R", "a+rX", disk)
    (disk / "init").chmod(0o755)
    output("/sbin/mke2fs", "-q", "-t", "ext4", "-d", disk, work / "disk.img", "1G")
    return work / "disk.img"


def boot(architecture: str, kernel: Path, image: Path) -> dict[str, str]:
    """Shows the guest's console, and returns its lines of results by their first word."""
    guest = GUESTS[architecture]
    command = [
        *f"timeout {TIMEOUT_SECONDS} qemu-system-{architecture} -accel tcg {guest.machine} -smp 2 -m 2048".split(),
        *["-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot", "-device", "nvme,drive=disk,serial=1"],
        *("-drive", f"file={image},format=raw,if=none,id=disk", "-kernel", str(kernel)),
        *("-append", f"console={guest.console} loglevel=1 panic=-1 root=/dev/nvme0n1 rootwait rw init=/init"),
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


def facts(report: str) -> list[tuple[str, str, bool]]:
    """The blocking findings. A slow guest adds a note that both versions reached the time limit."""
    findings = json.loads(report)["findings"]
    return [(item["id"], item["target"], item["observed"]) for item in findings if item["blocking"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architecture", choices=GUESTS)
    parser.add_argument("tests", nargs="*", default=TESTS, help="parts of tests' names (default: %(default)s)")
    given = parser.parse_args()
    debian, native = Debian(GUESTS[given.architecture].debian), build()
    system, kernel = debian.system(), debian.kernel()
    built = native if given.architecture == "x86_64" else cross_build(given.architecture, debian)
    with tempfile.TemporaryDirectory() as folder:
        image = make_disk(Path(folder), system, built, given.architecture, given.tests)
        results = boot(given.architecture, kernel, image)
        command = [str(native["skillgate"]), *EXAMPLE.split(), "--out", f"{folder}/out"]
        here = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout
    if not results.get("REPORT", "").startswith("{"):
        sys.exit(f"the example failed in the guest: {results.get('REPORT')}")
    if facts(results["REPORT"]) != facts(here):
        sys.exit(f"the example's findings differ:\nhere:  {facts(here)}\nthere: {facts(results['REPORT'])}")
    print(f"The example has the same {len(facts(here))} findings, with {json.loads(results['REPORT'])['isolation']}.")
    if results.get("TESTS") != "0":
        sys.exit("tests failed in the guest")
    if results.get("LEFT") != "":
        sys.exit(f"cgroups were left behind: {results.get('LEFT')}")


if __name__ == "__main__":
    main()
