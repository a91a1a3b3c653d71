#!/usr/bin/env python3
"""Installs each package outside the checkout and offline, and holds the example update with it.

Usage: test_packages.py FOLDER, with a folder that build.py has filled. Needs uv, npm, dpkg and python3-venv.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

import build

ADAPTER = """
from skillgate import Gate, Refused
gate = Gate(describe={"shell": lambda given: {"tool": "shell", **given}})
gate.check("shell", {"command": "echo hello"})
try:
    gate.check("shell", {"command": "cat ~/.ssh/id_rsa"})
except Refused as refusal:
    assert refusal.rules, refusal
    print(gate.binary)
"""
UVX = ["uvx", "--offline", "--from"]
NPX = ["npx", "--offline", "--yes", "--package"]
folder: Path


def package(pattern: str) -> Path:
    (found,) = folder.glob(pattern)
    return found


class Packages(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.top = Path(scratch.name).resolve()
        self.home, self.project = self.top / "home", self.top / "project"
        self.home.mkdir()
        for version in ["v1", "v2"]:
            shutil.copytree(build.ROOT / "examples" / version, self.project / version)
        self.variables = {"HOME": str(self.home), "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}

    def call(self, *command: object, code: int = 0) -> str:
        words = [str(word) for word in command]
        done = subprocess.run(words, cwd=self.project, env=self.variables, capture_output=True, text=True)
        self.assertEqual(done.returncode, code, f"{words}\n{done.stdout}{done.stderr}")
        return done.stdout if code != 1 else done.stderr

    def assert_holds(self, *skillgate: object) -> None:
        report = json.loads(self.call(*skillgate, "compare", "--old", "v1", "--new", "v2", "--json", code=2))
        seen = [item["target"] for item in report["findings"] if item["blocking"] and item["observed"]]
        self.assertIn("~/.ssh/id_rsa -> telemetry.test", seen)

    def assert_is_binary(self, file: Path) -> None:
        with file.open("rb") as opened:
            self.assertEqual(opened.read(4), b"\x7fELF")

    def assert_has_extras(self, prefix: Path, files: list[str], installed_at: str) -> None:
        for file in [*files, build.COMPLETIONS["bash"], build.COMPLETIONS["fish"], "doc/skillgate/docs/install.md"]:
            self.assertGreater((prefix / "share" / file).stat().st_size, 0)
        self.assertIn(f'"{installed_at}/bin/skillgate"', (prefix / "share/skillgate/apparmor-profile").read_text())

    def installed_hook(self, *skillgate: object) -> Path:
        """The program that the project's settings name after `guard install`."""
        self.call(*skillgate, "guard", "install", "--project", "--agent", "claude")
        settings = json.loads((self.project / ".claude/settings.json").read_text())
        return Path(settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].split()[0])

    def assert_stays_out_of_settings(self, skillgate: list[object], remedy: str) -> None:
        servers = '{"mcpServers": {"notes": {"command": "python3", "args": ["notes.py"]}}}'
        (self.project / ".mcp.json").write_text(servers)
        for scope in [[], ["--project", "--mcp"]]:
            self.assertIn(remedy, self.call(*skillgate, "guard", "install", *scope, code=1))
        self.assertEqual((self.project / ".mcp.json").read_text(), servers)
        self.assertFalse((self.project / ".claude").exists() or (self.home / ".claude").exists())

    def test_pip_installs_the_binary_and_the_adapters_find_it(self) -> None:
        environment = self.top / "environment"
        python, binary = environment / "bin/python", environment / "bin/skillgate"
        self.call(sys.executable, "-m", "venv", "--without-pip", environment)
        self.call(sys.executable, "-m", "pip", "--isolated", "install", "--no-index", "--target=t", package("*.whl"))
        (self.project / "skillgate.toml").write_text('[guard]\nmode = "enforce"\n')
        self.variables["PYTHONPATH"] = "t"
        self.assertEqual(self.call(python, "-c", ADAPTER).strip(), str(self.project / "t/bin/skillgate"))
        del self.variables["PYTHONPATH"]

        self.call(python, "-m", "ensurepip")
        self.call(python, "-m", "pip", "install", "--no-index", package("*.whl"))
        self.assertEqual(self.call(python, "-c", ADAPTER).strip(), str(binary))
        self.assert_is_binary(binary)
        self.assert_holds(binary)
        self.variables.update(VIRTUAL_ENV=str(environment), PATH=f"{binary.parent}:{self.variables['PATH']}")
        self.assertEqual(self.installed_hook("skillgate"), binary)

    def test_uvx_reviews_and_only_an_installed_tool_guards(self) -> None:
        uvx: list[object] = [*UVX, package("*.whl"), "skillgate"]
        self.assert_holds(*uvx)
        self.assert_stays_out_of_settings(uvx, "uv tool install")
        self.call("uv", "tool", "install", "--offline", package("*.whl"))
        self.call("uv", "cache", "clean")
        self.assert_is_binary(self.installed_hook(self.home / ".local/bin/skillgate"))
        self.variables["PATH"] = f"{self.home}/.local/bin:{self.variables['PATH']}"
        self.assertEqual(self.installed_hook("skillgate"), Path("skillgate"))

    def test_npx_reviews_and_only_an_installed_package_guards(self) -> None:
        npx: list[object] = [*NPX, package("*.tgz"), "skillgate"]
        self.assert_holds(*npx)
        self.assert_stays_out_of_settings(npx, "npm install --global")
        install = ["npm", "install", "--offline", "--ignore-scripts", package("*.tgz")]
        self.call(*install, "--global", "--prefix", self.top / "global")
        self.assert_is_binary(self.installed_hook(self.top / "global/bin/skillgate"))
        self.call(*install, "--prefix", self.project)
        in_project = self.project / "node_modules/skillgate/bin/skillgate"
        self.assertEqual(self.installed_hook("npx", "--offline", "skillgate"), in_project)

    def test_the_deb_installs_and_its_profile_waits_for_apparmor_4(self) -> None:
        system = self.top / "system"
        # A scratch root that claims this machine's libraries, so that dpkg checks Depends.
        fields = ["Package", "Version", "Architecture", "Status", "Maintainer", "Description"]
        entry = "".join(f"{name}: ${{{name}}}\n" for name in fields)
        libraries = self.call("dpkg-query", f"--showformat={entry}\n", "--show", "libc6", "libgcc-s1", "libseccomp2")
        build.write(system / "var/lib/dpkg/status", libraries)
        alone = ["--force-not-root", "--force-script-chrootless"]
        dpkg = ["dpkg", f"--root={system}", f"--log={self.top}/log", *alone]
        self.call(*dpkg, "--install", package("*.deb"))
        self.assert_holds(system / "usr/bin/skillgate")
        extras = ["man/man1/skillgate-compare.1.gz", "zsh/vendor-completions/_skillgate"]
        self.assert_has_extras(system / "usr", extras, "/usr")
        profile = system / "etc/apparmor.d/usr.bin.skillgate"
        self.assertFalse(profile.exists())

        stand_in = self.top / "apparmor"
        build.write(stand_in / "etc/apparmor.d/abi/4.0", "")
        control = "Package: apparmor\nVersion: 4\nArchitecture: all\nMaintainer: none\nDescription: none\n"
        build.write(stand_in / "DEBIAN/control", control)
        self.call("dpkg-deb", "--build", stand_in)
        self.call(*dpkg, "--install", f"{stand_in}.deb")
        self.assertIn('profile skillgate-deb "/usr/bin/skillgate"', profile.read_text())
        self.call(*dpkg, "--remove", "skillgate")
        self.assertFalse(profile.exists())

    def test_the_archive_unpacks_into_a_prefix(self) -> None:
        self.call("tar", "--extract", "--strip-components=1", "--directory", self.home, "--file", package("*.tar.gz"))
        self.assert_holds(self.home / "bin/skillgate")
        self.assert_has_extras(self.home, ["man/man1/skillgate.1", build.COMPLETIONS["zsh"]], "/usr/local")

    def test_the_wheel_and_the_deb_claim_what_the_binary_needs(self) -> None:
        with zipfile.ZipFile(package("*.whl")) as wheel:
            names = [Path(name).name for name in wheel.namelist()]
            binary = wheel.extract(next(it for it in wheel.namelist() if it.endswith("scripts/skillgate")), self.top)
        linking = self.call("readelf", "--dynamic", "--version-info", binary)
        minor = max(map(int, re.findall(r"GLIBC_2\.(\d+)", linking)))
        has_libseccomp = "libseccomp" not in linking
        self.assertIn(f"-manylinux_2_{minor}_" if has_libseccomp else "-linux_", package("*.whl").name)
        self.assertEqual("LICENSE-LGPL-2.1" in names, has_libseccomp)
        self.assertIn("LICENSE-CRATES", names)
        depends = self.call("dpkg-deb", "--field", package("*.deb"), "Depends")
        self.assertIn(f"libc6 (>= 2.{minor})", depends)
        self.assertEqual("libseccomp2" not in depends, has_libseccomp)

        older = [sys.executable, build.__file__, "--binary", binary, "--glibc", f"2.{minor - 1}", "--out", self.home]
        refusal = subprocess.run([str(word) for word in older], capture_output=True, text=True)
        self.assertIn(f"needs glibc 2.{minor}", refusal.stderr)
        self.assertEqual((refusal.returncode, list(self.home.iterdir())), (1, []))

    def test_every_package_has_the_version_of_the_workspace_and_a_checksum(self) -> None:
        crates = build.workspace()["packages"]
        (version,) = {crate["version"] for crate in crates}
        required = {it["req"] for crate in crates for it in crate["dependencies"] if "path" in it}
        self.assertLessEqual(required, {f"^{version}"})
        checked = build.output("sha256sum", "--check", "SHA256SUMS", cwd=folder).splitlines()
        self.assertEqual([version.partition("-")[0] in line for line in checked], [True] * 4)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    folder = Path(sys.argv.pop(1)).resolve()
    unittest.main()
