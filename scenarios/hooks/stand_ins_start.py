"""Prepares Python for a run with no scenario: no installed packages, stand-ins for missing ones, and short sleeps."""

from __future__ import annotations

import os
import sys

from sitecustomize import IS_LENIENT, LISTENERS, OWN_FOLDER, SKILL, note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The tracer looks at pauses no more often than this.
SHORTEST_PAUSE = 0.02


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

    def on_import(arguments: tuple[Any, ...]) -> None:
        # asyncio has made its `sleep` by the time that it imports this module, and the skill cannot have it yet.
        if arguments[0] == "asyncio.unix_events":
            shorten_async_sleeps(sys.modules["asyncio"])

    LISTENERS["import"] = on_import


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


def install() -> None:
    hide_installed_packages()
    shorten_sleeps()
    sys.meta_path.append(StandInFinder)
    if IS_LENIENT:
        __import__("stand_ins").make_json_lenient()
    # With no index to reach, pip would only retry and fail.
    if getattr(sys, "orig_argv", [])[1:3] == ["-m", "pip"]:
        note("stand-in pip")
        os._exit(0)
