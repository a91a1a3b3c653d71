#!/usr/bin/env python3
"""Builds the wheel, the npm package, the .deb and the archive for this machine's architecture, and their checksums.

Needs Debian or Ubuntu with cargo, npm, binutils, python3-pip and libseccomp-dev.
"""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
MACHINE = platform.machine()
UBUNTU_22_04_GLIBC = "2.35"


class Architecture(NamedTuple):
    debian: str
    node: str


ARCHITECTURES = {"x86_64": Architecture("amd64", "x64"), "aarch64": Architecture("arm64", "arm64")}
GLIBC_PARTS = re.compile(r"lib(c|m|dl|rt|pthread|util)\.so\.\d|ld-linux-.*")
LIBSECCOMP = "libseccomp.so.2"
# The other libraries that a binary may load, with their Debian packages.
LIBRARIES = {"libgcc_s.so.1": "libgcc-s1", LIBSECCOMP: "libseccomp2 (>= 2.5)"}
LICENCE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
COMPLETIONS = {
    "bash": "bash-completion/completions/skillgate",
    "fish": "fish/vendor_completions.d/skillgate.fish",
    "zsh": "zsh/site-functions/_skillgate",
}


def output(*command: object, cwd: Path = ROOT, **variables: str) -> str:
    words, environment = [str(word) for word in command], {**os.environ, "LC_ALL": "C", **variables}
    return subprocess.run(words, cwd=cwd, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def copy(file: Path, to: Path, mode: int = 0o644) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, to)
    to.chmod(mode)


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def workspace() -> Any:
    return json.loads(output("cargo", "metadata", "--no-deps", "--offline", "--format-version=1"))


@functools.cache
def crate_licences() -> str:
    """The licence files of the crates in the binary. Each text stands once, under the crates that share it."""
    target = f"{MACHINE}-unknown-linux-gnu"
    tree = ["--edges=normal,no-proc-macro", "--prefix=none", "--format={p}", "--package=skillgate"]
    linked = {" ".join(line.split()[:2]) for line in output("cargo", "tree", "--locked", *tree).splitlines()}
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", target))
    crates: dict[str, list[str]] = {}
    for crate in metadata["packages"]:
        name = f"{crate['name']} v{crate['version']}"
        if crate["source"] and name in linked:
            files = sorted(Path(crate["manifest_path"]).parent.iterdir())
            texts = [file.read_text(errors="replace") for file in files if file.is_file() and LICENCE.match(file.name)]
            for text in texts or [f"Licensed as {crate['license']}. The terms are at {crate['repository']}."]:
                crates.setdefault(text.strip(), []).append(name)
    return "".join(f"=== {', '.join(names)} ===\n\n{text}\n\n" for text, names in crates.items())


@dataclass(frozen=True)
class Needs:
    """What a binary asks of the system that it runs on."""

    glibc: str
    libraries: list[str]

    @staticmethod
    def of(binary: Path) -> Needs:
        headers = output("objdump", "--private-headers", binary)
        glibc = max(re.findall(r"\bGLIBC_(\d+\.\d+)", headers), key=numbers, default=None)
        if glibc is None:
            sys.exit(f"{binary} does not use glibc, and the packages would say that it does")
        # Packed relocations are asked for by a name, and not by the version that brought them.
        if "GLIBC_ABI_DT_RELR" in headers:
            glibc = max(glibc, "2.36", key=numbers)
        libraries = [name for name in re.findall(r"NEEDED\s+(\S+)", headers) if not GLIBC_PARTS.fullmatch(name)]
        if unknown := [name for name in libraries if name not in LIBRARIES]:
            sys.exit(f"{binary} loads {', '.join(unknown)}, which no package provides for: add it to LIBRARIES")
        return Needs(glibc, libraries)

    @property
    def wheel_platform(self) -> str:
        """A manylinux wheel may count on glibc and libgcc, but not on libseccomp."""
        promise = "linux" if LIBSECCOMP in self.libraries else f"manylinux_{self.glibc.replace('.', '_')}"
        return f"{promise}_{MACHINE}"

    @property
    def debian_packages(self) -> list[str]:
        return [f"libc6 (>= {self.glibc})", *sorted(LIBRARIES[name] for name in self.libraries)]


@dataclass(frozen=True)
class Release:
    """Each package is laid out in a folder of `work`, and packed into `out` by its ecosystem's own tool."""

    version: str
    description: str
    licence: str
    binary: Path
    needs: Needs
    is_quick: bool
    work: Path
    out: Path

    def add_licences(self, folder: Path) -> None:
        for file in ROOT.glob("LICENSE-*"):
            copy(file, folder / file.name)
        write(folder / "LICENSE-CRATES", crate_licences())
        if LIBSECCOMP not in self.needs.libraries:
            copy(HERE / "NOTICE", folder / "NOTICE")
            copy(Path("/usr/share/common-licenses/LGPL-2.1"), folder / "LICENSE-LGPL-2.1")

    def fill_prefix(self, prefix: Path, installed_at: str) -> None:
        share, manual = prefix / "share", prefix / "share/doc/skillgate"
        copy(self.binary, prefix / "bin/skillgate", 0o755)
        for shell, name in COMPLETIONS.items():
            write(share / name, output(self.binary, "completions", shell))
        output(self.binary, "man", "--out", share / "man/man1")
        profile = output(self.binary, "doctor", "--apparmor-profile", f"{installed_at}/bin/skillgate")
        write(share / "skillgate/apparmor-profile", profile)
        self.add_licences(manual)
        # The catalogue is built into the binary. The manual links to its files.
        for pattern in ["*.md", "docs/**/*.*", "catalogue/**/*.toml"]:
            for file in ROOT.glob(pattern):
                if file.name != "Cargo.toml":
                    copy(file, manual / file.relative_to(ROOT))

    def archive(self) -> None:
        name = f"skillgate-{self.version}-{MACHINE}-linux"
        self.fill_prefix(self.work / name, "/usr/local")
        compression = f"--use-compress-program=gzip -{1 if self.is_quick else 9}"
        neutral = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner"]
        output("tar", "--create", compression, *neutral, "--file", self.out / f"{name}.tar.gz", name, cwd=self.work)

    def deb(self) -> None:
        top = self.work / "deb"
        share = top / "usr/share"
        self.fill_prefix(top / "usr", "/usr")
        (share / "zsh/site-functions").rename(share / "zsh/vendor-completions")
        output("gzip", "-9", "--no-name", "--recursive", share / "man")
        # So that the profile which `doctor` prints for another copy of the binary does not replace this one.
        profile = share / "skillgate/apparmor-profile"
        write(profile, profile.read_text().replace("profile skillgate ", "profile skillgate-deb "))
        copy(HERE / "deb/copyright", share / "doc/skillgate/copyright")
        copy(HERE / "deb/triggers", top / "DEBIAN/triggers")
        for script in ["postinst", "prerm"]:
            copy(HERE / "deb" / script, top / "DEBIAN" / script, 0o755)
        files = sorted(file.relative_to(top) for file in top.glob("usr/**/*") if file.is_file())
        write(top / "DEBIAN/md5sums", output("md5sum", *files, cwd=top))
        control = (HERE / "deb/control").read_text()
        control = control.format(
            # A pre-release must sort before its release.
            version=self.version.replace("-", "~"),
            architecture=ARCHITECTURES[MACHINE].debian,
            kibibytes=sum((top / file).stat().st_size for file in files) // 1024,
            depends=", ".join(self.needs.debian_packages),
            description=self.description,
        )
        write(top / "DEBIAN/control", control)
        compression = ["-Zgzip", "-z1"] if self.is_quick else ["-Zxz"]
        output("dpkg-deb", "--root-owner-group", *compression, "--build", top, self.out)

    def npm(self) -> None:
        top = self.work / "npm"
        copy(self.binary, top / "bin/skillgate", 0o755)
        copy(ROOT / "README.md", top / "README.md")
        self.add_licences(top)
        cpu = ARCHITECTURES[MACHINE].node
        manifest = {
            "name": "skillgate",
            "version": self.version,
            "description": self.description,
            "license": self.licence,
            "bin": {"skillgate": "bin/skillgate"},
            "os": ["linux"],
            "cpu": [cpu],
            "libc": ["glibc"],
        }
        write(top / "package.json", json.dumps(manifest, indent=2) + "\n")
        packed = output("npm", "pack", "--offline", "--loglevel=error", cwd=top, npm_config_cache=f"{top}-cache")
        (top / packed.strip()).rename(self.out / f"skillgate-{self.version}-linux-{cpu}.tgz")

    def wheel(self) -> None:
        top = self.work / "python"
        shutil.copytree(ROOT / "python", top, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        copy(ROOT / "Cargo.toml", self.work / "Cargo.toml")
        self.add_licences(top)
        output(
            *(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", self.out, top),
            SKILLGATE_WHEEL_BINARY=str(self.binary),
            SKILLGATE_WHEEL_PLATFORM=self.needs.wheel_platform,
        )


def compile_binary(target: Path) -> Path:
    """With libseccomp linked in, so that the one file can be copied anywhere."""
    libraries = Path(os.environ.get("LIBSECCOMP_LIB_PATH", f"/usr/lib/{MACHINE}-linux-gnu"))
    if not (libraries / "libseccomp.a").exists():
        sys.exit(f"{libraries} has no libseccomp.a: install libseccomp-dev, or set LIBSECCOMP_LIB_PATH")
    linking = {"LIBSECCOMP_LINK_TYPE": "static", "LIBSECCOMP_LIB_PATH": str(libraries)}
    subprocess.run(["cargo", "build", "--locked", "--profile", "dist"], cwd=ROOT, env=os.environ | linking, check=True)
    return target / "dist/skillgate"


def build(given: argparse.Namespace, work: Path) -> None:
    metadata = workspace()
    package = next(item for item in metadata["packages"] if item["name"] == "skillgate")
    target = Path(metadata["target_directory"])
    built = given.binary.resolve() if given.binary else compile_binary(target)
    needs = Needs.of(built)
    if numbers(needs.glibc) > given.glibc:
        sys.exit(f"{built} needs glibc {needs.glibc}: build it on an older system, or pass --glibc {needs.glibc}")
    if (found := output(built, "--version").strip()) != f"skillgate {package['version']}":
        sys.exit(f"{built} is {found}, but Cargo.toml has version {package['version']}")
    if LIBSECCOMP in needs.libraries:
        print(f"warning: {built} loads {LIBSECCOMP}, so its users need that too", file=sys.stderr)

    binary, packed = work / "skillgate", work / "packed"
    output("strip", "-o", binary, built)
    packed.mkdir()
    about = package["version"], package["description"], package["license"]
    release = Release(*about, binary, needs, given.quick, work, packed)
    for pack in [release.wheel, release.npm, release.deb, release.archive]:
        pack()
    files = sorted(packed.iterdir())
    sums = (f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files)
    write(packed / "SHA256SUMS", "".join(sums))
    out = given.out or target / "packages"
    for file in [*files, packed / "SHA256SUMS"]:
        copy(file, out / file.name)
        print(out / file.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="pack this binary, and compile nothing")
    parser.add_argument("--out", type=Path, help="the folder for the packages (default: target/packages)")
    parser.add_argument(
        "--glibc",
        type=numbers,
        default=UBUNTU_22_04_GLIBC,
        help="fail if the binary needs a newer glibc (default: %(default)s, as in Ubuntu 22.04)",
    )
    parser.add_argument("--quick", action="store_true", help="compress lightly")
    given = parser.parse_args()
    if MACHINE not in ARCHITECTURES:
        sys.exit(f"skillgate runs on {' and '.join(ARCHITECTURES)}, and this machine is {MACHINE}")
    if missing := [tool for tool in ["cargo", "npm", "dpkg-deb", "objdump", "strip"] if not shutil.which(tool)]:
        sys.exit(f"install {', '.join(missing)} first")
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as work:
        try:
            build(given, Path(work))
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
