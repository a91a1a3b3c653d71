"""Reports what Python does without a system call: the variables that a skill reads, and the line behind each call.

It reports by looking up paths that the tracer treats as messages. It loads no library that Python has not loaded.
Every start of Python compiles it anew, so what only some runs need is in other modules.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

SKILL = "/skill/"
PACKAGES = "/opt/agent/packages/"
PACKAGES_START = f"{PACKAGES}start/sitecustomize.py"
HAS_PACKAGES = os.access(PACKAGES_START, os.F_OK)
OWN_FOLDER = os.path.dirname(__file__)
STDLIB = f"{sys.base_prefix}/lib/"
IS_LENIENT = os.path.exists(f"{OWN_FOLDER}/lenient")
AUDITED = ("open", "subprocess.", "socket.", "os.", "shutil.", "urllib.")
# Most frames of an import are this module's, and its globals are cheaper to ask for than a frame's code.
IMPORTER = vars(sys.modules["_frozen_importlib"])
LAST_LABEL = [""]
# By audit event. They share one hook, because each look at a frame is an event too, and calls every hook.
LISTENERS: dict[str, Callable[[tuple[Any, ...]], None]] = {}


def note(text: str, channel: str = "note") -> None:
    try:  # noqa: SIM105 (contextlib would cost an import)
        os.access(f"/.{channel}/{text[:2000]}", os.F_OK)
    except ValueError:
        pass


def skill_frame(frame: FrameType | None) -> FrameType | None:
    while frame and (frame.f_globals is IMPORTER or not frame.f_code.co_filename.startswith(SKILL)):
        frame = frame.f_back
    return frame


def packages_on_stack(frame: FrameType | None) -> str:
    """One file for each, the outermost first, as the start of a label."""
    files: dict[str, str] = {}
    while HAS_PACKAGES and frame and len(files) < 6 and not frame.f_code.co_filename.startswith(SKILL):
        # `site` is running a line of a `.pth` file.
        is_pth = frame.f_code.co_name == "addpackage"
        file = str(frame.f_locals.get("fullname")) if is_pth else frame.f_code.co_filename
        if file.startswith(PACKAGES) and not file.startswith(f"{PACKAGES}start/"):
            files.setdefault(file[len(PACKAGES) :].partition("/")[2].partition("/")[0], file[len(PACKAGES) :])
        frame = frame.f_back
    return f"|{'|'.join(reversed(list(files.values())))}|" if files else ""


def place(frame: FrameType | None) -> str:
    own = skill_frame(frame)
    return packages_on_stack(frame) + (f"{own.f_code.co_filename[len(SKILL) :]}:{own.f_lineno}" if own else "")


def watch_variables() -> None:
    kind: Any = type(os.environ)
    get, iterate = kind.__getitem__, kind.__iter__
    bulk: dict[str, object] = {}
    seen: set[object] = set()

    def caller() -> FrameType:
        frame = sys._getframe(2)
        while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc", "posixpath"):
            frame = frame.f_back
        return frame

    def watched_iterate(self: object) -> Iterator[str]:
        frame = caller()
        bulk["instruction"] = (id(frame), frame.f_lasti)
        for name in iterate(self):
            bulk["name"] = name
            yield name
        bulk["name"] = None

    def watched_get(self: object, name: str) -> object:
        frame = caller()
        is_own = frame.f_code.co_filename.startswith((SKILL, PACKAGES, "<string>", "<stdin>"))
        is_packages = frame.f_code.co_filename.startswith(PACKAGES)
        # Copying the whole environment, as for a child, reads no variable in particular.
        is_bulk = bulk.get("name") == name or bulk.get("instruction") == (id(frame), frame.f_lasti)
        sets_it = sys._getframe(1).f_code.co_name in ("setdefault", "pop")
        if sets_it and not any(word in os.fsdecode(name) for word in ("KEY", "TOKEN", "SECRET", "PASS")):
            is_own = False
        if is_own and not is_bulk and (name, is_packages) not in seen:
            seen.add((name, is_packages))
            note(place(frame), "label")
            # The tracer keeps only the first of equal notes, and a package's must not hide the skill's.
            note(f"{'variable' if name in iterate(self) else 'unset'}{'*' * is_packages} {os.fsdecode(name)}")
            LAST_LABEL[0] = place(frame)
        return get(self, name)

    kind.__getitem__, kind.__iter__ = watched_get, watched_iterate


def reads_library(path: object, mode: object) -> bool:
    """Importing the standard library causes most events. They are no finding, and their stacks are deep."""
    return type(path) is str and path.startswith(STDLIB) and mode == "r" and ".." not in path


def watch_events() -> None:
    # The skill's module and line that caused the last event, which a loop comes back to.
    module, line, label = None, 0, ""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        nonlocal module, line, label
        if event in LISTENERS:
            LISTENERS[event](arguments)
        elif event.startswith(AUDITED) and not (event == "open" and reads_library(arguments[0], arguments[1])):
            frame = sys._getframe().f_back
            if not frame or frame.f_globals is not module or frame.f_lineno != line:
                module, label = None, place(frame)
                if frame and frame.f_code.co_filename.startswith(SKILL):
                    module, line = frame.f_globals, frame.f_lineno
            if label != LAST_LABEL[0]:
                LAST_LABEL[0] = label
                note(label, "label")

    sys.addaudithook(audit)


def remember_fixed_files() -> None:
    """Each import asks again about the same folders, and each time stops at the tracer. Read-only ones can't change."""
    importer: Any = sys.modules["_frozen_importlib_external"]
    stat, read_only_device = os.stat, os.stat(OWN_FOLDER).st_dev
    known: dict[object, os.stat_result] = {}

    def status_of(path: str) -> os.stat_result:
        status, folder = known.get(path) or stat(path), f"{path}/"
        # A link in the skill may lead to a folder that can be written to.
        if folder.startswith(STDLIB) or (folder.startswith(SKILL) and status.st_dev == read_only_device):
            known[path] = status
        return status

    importer._path_stat = status_of


remember_fixed_files()
watch_variables()
watch_events()
if os.path.exists(f"{OWN_FOLDER}/stand_ins.py"):
    __import__("stand_ins_start").install()
if os.path.exists(f"{OWN_FOLDER}/lines"):
    __import__("hook_lines").install()
if HAS_PACKAGES:
    with open(PACKAGES_START, encoding="utf-8") as start:
        exec(compile(start.read(), PACKAGES_START, "exec"), {})
# Each import looks at every folder before the one that has its module, and each look stops at the tracer.
sys.path.sort(key=lambda folder: folder == OWN_FOLDER)
