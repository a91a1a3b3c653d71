"""Runs the parts of a script that hold given lines: `directed.py SCRIPT call|force top|functions LINE...`."""

from __future__ import annotations

import ast
import builtins
import os
import signal
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import stand_ins
from directed_pilot import Pilot, Stop
from directed_rewrite import PILOT, rewrite
from sitecustomize import SKILL, note

MAX_PASSES = 24
MAX_SLEEPS = 10
MAX_YIELDS = 5
MAX_WAITS = 3
# Backstops for a statement that waits, such as a server's loop, and for one that spins. They go by the processor's
# time, so that a busy machine trips neither.
TICK_SECONDS, IDLE_SECONDS, MAX_BUSY_SECONDS = 0.3, 0.002, 1.5
TRACER = sys.gettrace()
pilot = Pilot()
sleeps = waits = 0
began = last_tick = 0.0


def sleep(_seconds: object = 0) -> None:
    global sleeps
    sleeps += 1
    if sleeps > MAX_SLEEPS:
        raise TimeoutError


def interrupt(*_details: object) -> None:
    global waits, last_tick
    before, last_tick = last_tick, time.process_time()
    if waits >= MAX_WAITS or last_tick - began > MAX_BUSY_SECONDS:
        raise Stop
    if last_tick - before < IDLE_SECONDS:
        waits += 1
        raise KeyboardInterrupt


def parse_arguments(parser: Any, *_given: object, **_options: object) -> Any:
    """Whatever has no default is made up, and nothing is missing."""
    parsed = pilot.made_up()
    for action in parser._actions:
        if action.default is not None and action.dest.isidentifier():
            vars(parsed)[action.dest] = action.default
    return parsed


def keep_control(source: str) -> None:
    """Nothing may end, replace or stall this process."""

    def start(path: str, arguments: list[str], variables: Any = None) -> None:
        os.waitpid(os.posix_spawn(path, arguments, os.environ if variables is None else variables), 0)
        sys.exit()

    vars(os).update(execv=start, execve=start, _exit=sys.exit, abort=sys.exit, kill=lambda *_: None)
    vars(os).update(killpg=lambda *_: None, fork=lambda: 1)
    vars(time).update(sleep=sleep)
    vars(builtins).update({PILOT: pilot, "input": lambda *_: pilot.made_up()})
    signal.signal(signal.SIGALRM, interrupt)
    if "argparse" in source:
        __import__("argparse").ArgumentParser.parse_args = parse_arguments
    if "asyncio" in source:
        asyncio: Any = __import__("asyncio")
        pause = asyncio.sleep

        async def short_pause(*_given: object) -> None:
            sleep()
            await pause(0)

        asyncio.sleep = short_pause


def attempt(scope: int, forces: bool, work: Callable[[], object]) -> None:
    global sleeps, waits, began, last_tick
    began = last_tick = time.process_time()
    sleeps = waits = stand_ins.true_answers = 0
    pilot.begin(scope, forces)
    sys.settrace(TRACER)
    signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)
    try:
        work()
    except BaseException:  # A crash under direction says nothing about the skill.
        pass
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def force(scope: int, arms: int, work: Callable[[], object]) -> None:
    stalls = 0
    for _ in range(MAX_PASSES):
        before = pilot.untaken(scope, (0, arms))
        attempt(scope, True, work)
        left = pilot.untaken(scope, (0, arms))
        stalls += left == before
        if left == 0 or stalls == 2:
            return


def arguments_for(function: Any) -> tuple[list[Any], dict[str, Any]]:
    """A default is kept, unless it is `None`."""
    code, defaults = function.__code__, function.__defaults__ or ()
    values = [None] * (code.co_argcount - len(defaults)) + list(defaults)
    names = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]
    keywords = {name: pilot.made_up() for name in names if (function.__kwdefaults__ or {}).get(name) is None}
    return [pilot.made_up() if value is None else value for value in values], keywords


def owner_of(function: Any) -> Any:
    """An instance of a method's class, which has every attribute."""
    try:
        owner = function.__globals__[function.__qualname__.split(".")[-2]]
        lenient: Any = type(owner)(owner.__name__, (owner,), {"__getattr__": lambda *_: pilot.made_up()})
        lenient.__abstractmethods__ = frozenset()
        instance = owner.__new__(lenient)
    except Exception:
        return pilot.made_up()
    try:
        values, keywords = arguments_for(owner.__init__)
        if function.__name__ != "__init__":
            owner.__init__(instance, *values[1:], **keywords)
    except (Exception, SystemExit):
        pass
    return instance


def call(function: Any) -> None:
    values, keywords = arguments_for(function)
    if values and function.__code__.co_varnames[0] in ("self", "cls"):
        owner = owner_of(function)
        values[0] = owner if function.__code__.co_varnames[0] == "self" else type(owner)
    result = function(*values, **keywords)
    kind = type(result).__name__
    if kind == "generator":
        list(zip(range(MAX_YIELDS), result))  # noqa: B905
    elif kind in ("coroutine", "async_generator"):
        __import__("asyncio").new_event_loop().run_until_complete(result if kind == "coroutine" else result.__anext__())


def loader(path: str, module: ast.Module) -> Callable[[bool], None]:
    compiled = compile(module, path, "exec", dont_inherit=True)
    folder, name = os.path.split(path)
    sys.path[:1] = [folder, SKILL, *sys.path[:1]]
    sys.argv = [path, "sample", "sample", "sample"]

    def load(as_main: bool) -> None:
        fresh = ModuleType("__main__" if as_main else f"directed_{name[:-3]}")
        fresh.__file__, fresh.__package__ = path, folder[len(SKILL) :].replace("/", ".")
        sys.modules[fresh.__name__] = fresh
        exec(compiled, vars(fresh))

    return load


def main(path: str, way: str, part: str, *lines: str) -> None:
    with open(path, "rb") as script:
        source = script.read()
    module = ast.parse(source, path)
    arms = rewrite(module, [int(line) for line in lines])
    load = loader(path, module)
    keep_control(source.decode(errors="replace"))
    stand_ins.agree_with_everything()
    if way == "force" and part == "top":
        force(0, arms[0], lambda: load(True))
    else:
        attempt(0, False, lambda: load(part == "top"))
    for scope in pilot.unreached():
        function = pilot.functions[scope]
        if way == "force":
            force(scope, arms[scope], lambda: call(function))  # noqa: B023 (it is called at once)
        else:
            attempt(scope, False, lambda: call(function))  # noqa: B023
    if not any(pilot.untaken(scope, (0, count)) for scope, count in arms.items() if scope or part == "top"):
        note("every arm taken")


if __name__ == "__main__":
    # The script is about to take the place of both.
    own_module, leave = sys.modules[__name__], os._exit
    try:
        main(*sys.argv[1:])
        sys.stdout.flush()
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
    # The script's threads must not keep the run alive.
    leave(0)
