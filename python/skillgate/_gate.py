"""Asks the binary about one call."""

from __future__ import annotations

import asyncio
import dataclasses
import functools
import inspect
import json
import os
import secrets
import subprocess
from collections.abc import Collection, Mapping
from typing import Any, Callable, TypeVar, overload

from ._binary import default_binary

Describe = Callable[[Mapping[str, Any]], Mapping[str, Any]]
"""Turns a tool's arguments into a flat call, such as `{"tool": "database", "query": ...}`."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Refused(Exception):
    """The call must not run. Its text is meant for the model and the user alike."""

    def __init__(self, reason: str, rules: Collection[str] = (), approval: str | None = None) -> None:
        super().__init__(reason)
        self.rules = tuple(rules)
        self.approval = approval
        """The id for `skillgate guard approve`, if the call waits for a person."""


def _plain(value: object) -> object:
    """What JSON has no form for."""
    if isinstance(value, (os.PathLike, bytes)):
        return os.fsencode(value).decode(errors="backslashreplace")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    dump = getattr(value, "model_dump", None)
    return dump() if callable(dump) else str(value)


def _by_name(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            # A positional-only parameter may share a keyword's name, and must not be hidden by it.
            named.update({f"**{key}" if key in named else key: item for key, item in value.items()})
        else:
            named[name] = value
    return named


@dataclasses.dataclass(frozen=True)
class Gate:
    """One conversation's way to the hook. It can be shared between threads and tasks."""

    project: str | os.PathLike[str] = dataclasses.field(default_factory=os.getcwd)
    """Where the policy and the lockfile are looked for, wherever the process goes later."""
    policy: str | os.PathLike[str] | None = None
    """A policy file that must exist, relative to `project`."""
    session: str = dataclasses.field(default_factory=lambda: f"python-{secrets.token_hex(4)}")
    skill: str | None = None
    """The pinned skill that is acting. No other pin's reach then counts."""
    describe: Mapping[str, Describe] = dataclasses.field(default_factory=dict)
    """By tool name, for tools whose names and arguments do not say what they do."""
    binary: str | os.PathLike[str] = dataclasses.field(default_factory=default_binary)
    timeout: float = 15

    def __post_init__(self) -> None:
        object.__setattr__(self, "project", os.path.abspath(self.project))

    def check(self, tool: str, arguments: Mapping[str, Any]) -> None:
        """Returns if the call may run, and raises `Refused` in every other case."""
        try:
            done = self._ask(tool, arguments)
            answer = json.loads(done.stdout or "{}")
            if done.returncode == 0 and answer.get("decision") in ("allow", "observe"):
                return
            reason = done.stderr.strip() or f"skillgate gave no answer (exit code {done.returncode})"
            refusal = Refused(reason, answer.get("rules", ()), answer.get("approval"))
        except Exception as error:
            raise Refused(f"skillgate blocks what it cannot check: {type(error).__name__}: {error}") from error
        raise refusal

    async def acheck(self, tool: str, arguments: Mapping[str, Any]) -> None:
        """As `check`, without holding up the event loop."""
        await asyncio.to_thread(self.check, tool, arguments)

    def _ask(self, tool: str, arguments: Mapping[str, Any]) -> subprocess.CompletedProcess[str]:
        describe = self.describe.get(tool)
        call = {
            **(describe(arguments) if describe else {"tool": "function"}),
            "name": tool,
            "arguments": arguments,
            "session_id": self.session,
            "cwd": os.getcwd(),
            **({"skill_id": self.skill} if self.skill else {}),
        }
        policy = ["--policy", os.path.join(self.project, self.policy)] if self.policy else []
        return subprocess.run(
            [self.binary, "hook", "--json", *policy],
            input=json.dumps(call, default=_plain),
            env={**os.environ, "CLAUDE_PROJECT_DIR": os.fspath(self.project)},
            capture_output=True,
            encoding="utf-8",
            timeout=self.timeout,
            check=False,
        )

    @overload
    def guard(self, function: _Function, /) -> _Function: ...

    @overload
    def guard(self, /, *, ignore: Collection[str]) -> Callable[[_Function], _Function]: ...

    def guard(self, function: Callable[..., Any] | None = None, /, *, ignore: Collection[str] = ()) -> Any:
        """Decorates a function, plain or async, so that each call is checked first.

        `ignore` names parameters that the model does not choose, such as a framework's context.
        """
        if function is None:
            return functools.partial(self.guard, ignore=ignore)
        name, signature, left_out = function.__name__, inspect.signature(function), {"self", "cls", *ignore}

        def arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
            return {key: value for key, value in _by_name(signature, args, kwargs).items() if key not in left_out}

        @functools.wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            self.check(name, arguments(args, kwargs))
            return function(*args, **kwargs)

        @functools.wraps(function)
        async def checked_async(*args: Any, **kwargs: Any) -> Any:
            await self.acheck(name, arguments(args, kwargs))
            return await function(*args, **kwargs)

        return checked_async if inspect.iscoroutinefunction(function) else checked
