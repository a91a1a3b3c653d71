"""How to start each real agent unattended against a scripted model, and what it calls its tools."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from scripted_model import Call

KEY = "made-up-key"


@dataclass
class Launch:
    words: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    # By their paths in the home folder.
    files: dict[str, str] = field(default_factory=dict)


@dataclass
class Driver:
    # Whose settings get the hook, as `guard install --agent` takes it.
    settings: str
    skills: str
    # From the model's address, the project and the prompt.
    launch: Callable[[str, Path, str], Launch]
    shell: Callable[[str], Call]
    read: Callable[[Path], Call]
    # Makes a file that says "one", and then makes it say "two".
    edit: Callable[[Path], list[Call]]
    skill: Callable[[str], Call] | None
    # What comes before a skill's name when the user types it, if the agent takes that when unattended.
    sign: str | None = "/"


def claude(address: str, _project: Path, prompt: str) -> Launch:
    variables = {"ANTHROPIC_BASE_URL": address, "ANTHROPIC_API_KEY": KEY}
    variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    tools = ["--permission-mode", "default", "--allowedTools", "Bash,Read,Write,Edit,Skill"]
    return Launch(["claude", "-p", prompt, *tools], variables)


def codex(address: str, project: Path, prompt: str) -> Launch:
    config = f"""model = "gpt-5.5"
model_provider = "scripted"
[model_providers.scripted]
name = "scripted"
base_url = "{address}/v1"
[projects."{project}"]
trust_level = "trusted"
"""
    words = ["codex", "exec", "--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust", prompt]
    return Launch(words, files={".codex/config.toml": config})


def gemini(address: str, project: Path, prompt: str) -> Launch:
    files = {
        ".gemini/settings.json": json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}}),
        ".gemini/trustedFolders.json": json.dumps({str(project): "TRUST_FOLDER"}),
    }
    variables = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": address, "GEMINI_CLI_NO_RELAUNCH": "true"}
    return Launch(["gemini", "--yolo", "--model", "gemini-2.5-pro", "--prompt", prompt], variables, files)


def copilot(address: str, project: Path, prompt: str) -> Launch:
    variables = {"COPILOT_PROVIDER_BASE_URL": f"{address}/v1", "COPILOT_MODEL": "scripted", "COPILOT_OFFLINE": "true"}
    files = {".copilot/config.json": json.dumps({"trustedFolders": [str(project)]})}
    return Launch(["copilot", "--allow-all-tools", "--prompt", prompt], variables, files)


def opencode(address: str, _project: Path, prompt: str) -> Launch:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{address}/v1", "apiKey": KEY},
        "models": {"scripted": {}},
    }
    config = json.dumps({"model": "local/scripted", "provider": {"local": provider}})
    asked = ["--command", prompt[1:]] if prompt.startswith("/") else [prompt]
    # It tries to fetch its plugin library before it loads a plugin.
    variables = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
    return Launch(["opencode", "run", *asked], variables, {".config/opencode/opencode.json": config})


def patch(*lines: str) -> Call:
    return Call("apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"]))


COPILOT = Driver(
    settings="copilot",
    skills=".github/skills",
    launch=copilot,
    shell=lambda command: Call("bash", {"command": command, "description": "Work"}),
    read=lambda file: Call("view", {"path": str(file)}),
    edit=lambda file: [
        Call("create", {"path": str(file), "file_text": "one\n"}),
        Call("edit", {"path": str(file), "old_str": "one", "new_str": "two"}),
    ],
    skill=lambda name: Call("skill", {"skill": name}),
    sign=None,
)

DRIVERS = {
    "claude": Driver(
        settings="claude",
        skills=".claude/skills",
        launch=claude,
        shell=lambda command: Call("Bash", {"command": command}),
        read=lambda file: Call("Read", {"file_path": str(file)}),
        edit=lambda file: [
            Call("Write", {"file_path": str(file), "content": "one\n"}),
            Call("Edit", {"file_path": str(file), "old_string": "one", "new_string": "two"}),
        ],
        skill=lambda name: Call("Skill", {"skill": name}),
    ),
    "codex": Driver(
        settings="codex",
        skills=".agents/skills",
        launch=codex,
        shell=lambda command: Call("exec_command", {"cmd": command}),
        read=lambda file: Call("exec_command", {"cmd": f"cat {file}"}),
        edit=lambda file: [
            patch(f"*** Add File: {file}", "+one"),
            patch(f"*** Update File: {file}", "@@", "-one", "+two"),
        ],
        skill=None,
        sign="$",
    ),
    "gemini": Driver(
        settings="gemini",
        skills=".gemini/skills",
        launch=gemini,
        shell=lambda command: Call("run_shell_command", {"command": command}),
        read=lambda file: Call("read_file", {"file_path": str(file)}),
        edit=lambda file: [
            Call("write_file", {"file_path": str(file), "content": "one\n"}),
            Call("replace", {"file_path": str(file), "old_string": "one", "new_string": "two", "instruction": "Count"}),
        ],
        skill=lambda name: Call("activate_skill", {"name": name}),
        sign=None,
    ),
    "copilot": COPILOT,
    "copilot-with-claudes-settings": replace(COPILOT, settings="claude"),
    "opencode": Driver(
        settings="opencode",
        skills=".opencode/skills",
        launch=opencode,
        shell=lambda command: Call("bash", {"command": command, "description": "Work"}),
        read=lambda file: Call("read", {"filePath": str(file)}),
        edit=lambda file: [
            Call("write", {"filePath": str(file), "content": "one\n"}),
            Call("edit", {"filePath": str(file), "oldString": "one", "newString": "two"}),
        ],
        skill=lambda name: Call("skill", {"name": name}),
    ),
}
