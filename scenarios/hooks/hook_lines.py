"""Reports which of the listed lines of a skill Python runs."""

from __future__ import annotations

import sys

from sitecustomize import LISTENERS, OWN_FOLDER, PACKAGES, SKILL, note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

# Following lines slows a hot loop tenfold, which must not push a run past its time limit.
events_left = 300_000


def pause_for_libraries(tracer: Any) -> None:
    """Tracing slows the import of an installed library by half, and it has no line of the skill's to show."""
    machinery: Any = sys.modules["_frozen_importlib"]
    libraries = (PACKAGES, f"{sys.prefix}/lib", f"{sys.base_prefix}/lib", "<frozen ")

    def switch(is_on: bool) -> None:
        # A debugger or a coverage tool keeps its own tracer.
        if sys.gettrace() in (None, tracer):
            sys.settrace(tracer if is_on and events_left >= 0 else None)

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


def follower(name: str, unseen: set[int]) -> Callable[[FrameType, str, object], Any]:
    """The tracer for the frames of one file. It never asks a frame for its code, which is audited and so slow."""

    def on_line(frame: FrameType, event: str, _argument: object) -> Any:
        global events_left
        if frame.f_lineno in unseen and event == "line":
            unseen.discard(frame.f_lineno)
            note(f"line {frame.f_lineno} {name}")
        events_left -= 1
        if events_left < 0:
            sys.settrace(None)
        return on_line

    note(f"line 0 {name}")
    return on_line


def install() -> None:
    with open(f"{OWN_FOLDER}/lines", encoding="utf-8") as listing:
        entries = [line.rstrip("\n").split("\t") for line in listing]
    unseen = {SKILL + name: set(map(int, lines.split())) for name, lines in entries}
    followers: dict[str, Any] = {}
    finished: set[CodeType] = set()

    def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
        code = frame.f_code
        file = code.co_filename
        if file not in unseen or code in finished:
            return None
        if file not in followers:
            followers[file] = follower(file[len(SKILL) :], unseen[file])
        if hasattr(code, "co_lines") and unseen[file].isdisjoint(line for _, _, line in code.co_lines()):
            finished.add(code)
            return None
        return followers[file]

    def follow_threads(_arguments: object) -> None:
        if "threading" in sys.modules:
            sys.modules["threading"].settrace(on_call)

    LISTENERS["_thread.start_new_thread"] = LISTENERS["_thread.start_joinable_thread"] = follow_threads
    pause_for_libraries(on_call)
    sys.settrace(on_call)
