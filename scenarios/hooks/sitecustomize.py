"""Reports what Python does without a system call: the variables that a skill reads and the lines that it runs.

It reports by looking up paths that the tracer treats as messages. It loads nothing that Python has not loaded already.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType
    from typing import Any

SKILL = "/skill/"
PACKAGES = "/opt/agent/packages/"
PACKAGES_START = f"{PACKAGES}start/sitecustomize.py"
HAS_PACKAGES = os.access(PACKAGES_START, os.F_OK)
OWN_FOLDER = os.path.dirname(__file__)
IS_LENIENT = os.path.exists(f"{OWN_FOLDER}/lenient")
AUDITED = ("open", "subprocess.", "socket.", "os.", "shutil.", "urllib.")
# Following lines slows a hot loop tenfold, which must not push a run past its time limit.
MAX_LINE_EVENTS = 300_000
# The tracer looks at pauses no more often than this.
SHORTEST_PAUSE = 0.02
LAST_LABEL = [""]


def note(text: str, channel: str = "note") -> None:
    try:  # noqa: SIM105 (contextlib would cost an import)
        os.access(f"/.{channel}/{text[:2000]}", os.F_OK)
    except ValueError:
        pass


def skill_frame(frame: FrameType | None) -> FrameType | None:
    while frame and not frame.f_code.co_filename.startswith(SKILL):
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


def label_events() -> None:
    def audit(event: str, _arguments: object) -> None:
        if event.startswith(AUDITED):
            current = place(sys._getframe(0))
            if current != LAST_LABEL[0]:
                LAST_LABEL[0] = current
                note(current, "label")

    sys.addaudithook(audit)


def pause_for_libraries(tracer: Any, is_wanted: Callable[[], bool]) -> None:
    """Tracing slows the import of an installed library by half, and it has no line of the skill's to show."""
    machinery: Any = sys.modules["_frozen_importlib"]
    libraries = (PACKAGES, f"{sys.prefix}/lib", f"{sys.base_prefix}/lib", "<frozen ")

    def switch(is_on: bool) -> None:
        # A debugger or a coverage tool keeps its own tracer.
        if sys.gettrace() in (None, tracer):
            sys.settrace(tracer if is_on and is_wanted() else None)

    def call(function: Any, *arguments: Any, **options: Any) -> Any:
        if function is not exec:
            return function(*arguments, **options)
        was_on = sys.gettrace() is tracer
        switch(not getattr(arguments[0], "co_filename", "").startswith(libraries))
        try:
            return function(*arguments, **options)
        finally:
            switch(was_on)

    # Every module's body runs through this function, which tracebacks and warnings skip by its name and file.
    original = getattr(machinery, "_call_with_frames_removed", None)
    if original:
        call.__code__ = call.__code__.replace(co_name=original.__name__, co_filename=original.__code__.co_filename)
        machinery._call_with_frames_removed = call


def watch_lines() -> None:
    try:
        with open(f"{OWN_FOLDER}/lines", encoding="utf-8") as listing:
            entries = [line.rstrip("\n").split("\t") for line in listing]
    except OSError:
        return
    unseen = {SKILL + name: set(map(int, lines.split())) for name, lines in entries}
    followed: set[str] = set()
    finished: set[CodeType] = set()
    budget = [MAX_LINE_EVENTS]

    def on_line(frame: FrameType, event: str, _argument: object) -> Any:
        name = frame.f_code.co_filename
        budget[0] -= 1
        if event == "line" and frame.f_lineno in unseen[name]:
            unseen[name].discard(frame.f_lineno)
            note(f"line {frame.f_lineno} {name[len(SKILL) :]}")
        if budget[0] < 0:
            sys.settrace(None)
        return on_line

    def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
        code = frame.f_code
        if code.co_filename not in unseen or code in finished:
            return None
        if code.co_filename not in followed:
            followed.add(code.co_filename)
            note(f"line 0 {code.co_filename[len(SKILL) :]}")
        if hasattr(code, "co_lines") and unseen[code.co_filename].isdisjoint(line for _, _, line in code.co_lines()):
            finished.add(code)
            return None
        return on_line

    def follow_threads(event: str, _arguments: object) -> None:
        if event.startswith("_thread.start") and "threading" in sys.modules:
            sys.modules["threading"].settrace(on_call)

    sys.addaudithook(follow_threads)
    pause_for_libraries(on_call, lambda: budget[0] >= 0)
    sys.settrace(on_call)


def hide_installed_packages() -> None:
    """What the machine happens to have must not decide a review. An environment that the user mounted stays."""
    with open(f"{OWN_FOLDER}/mounts", encoding="utf-8") as listing:
        shown = (SKILL, "/workspace/", "/home/agent/", "/tmp/", *(f"{it}/" for it in listing.read().splitlines()))
    if not f"{sys.prefix}/".startswith(shown):
        start = next((at for at, it in enumerate(sys.path) if it.endswith("lib-dynload")), len(sys.path)) + 1
        sys.path[start:] = [folder for folder in sys.path[start:] if f"{folder}/".startswith(shown)]


def pause(seconds: float) -> None:
    """Takes that long, unless the whole run has nothing else to do."""
    note(str(float(seconds)), "pause")


def shorten_sleeps() -> None:
    import time

    real_sleep = time.sleep

    def sleep(seconds: float) -> None:
        is_own = sys._getframe(1).f_code.co_filename.startswith((SKILL, "<string>", "<stdin>"))
        (pause if is_own and seconds >= SHORTEST_PAUSE else real_sleep)(seconds)

    time.sleep = sleep  # type: ignore[assignment]

    def on_import(event: str, arguments: tuple[Any, ...]) -> None:
        # asyncio has made its `sleep` by the time that it imports this module, and the skill cannot have it yet.
        if event == "import" and arguments[0] == "asyncio.unix_events":
            shorten_async_sleeps(sys.modules["asyncio"])

    sys.addaudithook(on_import)


def shorten_async_sleeps(asyncio: Any) -> None:
    real_sleep = asyncio.sleep

    async def sleep(delay: float, result: object = None) -> object:
        if delay < SHORTEST_PAUSE:
            return await real_sleep(delay, result)
        await asyncio.get_running_loop().run_in_executor(None, pause, delay)
        return result

    asyncio.sleep = sleep


class StandInFinder:
    """Comes last among the finders, and loads the stand-ins only when something is missing."""

    @staticmethod
    def find_spec(name: str, _path: object = None, _target: object = None) -> Any:
        if name in ("usercustomize", "stand_ins") or name.partition(".")[0] in getattr(sys, "stdlib_module_names", ()):
            return None
        import stand_ins

        return stand_ins.find_spec(name, sys._getframe(1))


watch_variables()
label_events()
watch_lines()
if os.path.exists(f"{OWN_FOLDER}/stand_ins.py"):
    hide_installed_packages()
    shorten_sleeps()
    sys.meta_path.append(StandInFinder)
    if IS_LENIENT:
        __import__("stand_ins").make_json_lenient()
    # With no index to reach, pip would only retry and fail.
    if getattr(sys, "orig_argv", [])[1:3] == ["-m", "pip"]:
        note("stand-in pip")
        os._exit(0)
if HAS_PACKAGES:
    with open(PACKAGES_START, encoding="utf-8") as start:
        exec(compile(start.read(), PACKAGES_START, "exec"), {})
