"""What a rewritten module asks at each branch, loop and error. Only the scope being driven is interfered with."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from stand_ins import MADE_UP, StandIn

MAX_TURNS = 2
Arm = tuple[int, int]


class Stop(BaseException):
    """Ends one pass."""


class Forced(Exception):
    """Leads into one `except` clause, whatever that names."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return StandIn(MADE_UP)


class Entering:
    """A `with` whose body runs even if its manager fails."""

    def __init__(self, manager: Any) -> None:
        self.manager = manager

    def __enter__(self) -> Any:
        try:
            return self.manager.__enter__()
        except Exception:
            return StandIn(MADE_UP)

    def __exit__(self, *error: object) -> None:
        try:  # noqa: SIM105 (contextlib would cost an import)
            self.manager.__exit__(*error)
        except Exception:
            pass

    async def __aenter__(self) -> Any:
        try:
            return await self.manager.__aenter__()
        except Exception:
            return StandIn(MADE_UP)

    async def __aexit__(self, *_error: object) -> None:
        pass


class Pilot:
    def __init__(self) -> None:
        self.scope: int | None = None
        self.forces = False
        self.functions: dict[int, Any] = {}
        self.visits: Counter[tuple[int, int]] = Counter()
        self.turns: Counter[Arm] = Counter()

    def begin(self, scope: int, forces: bool) -> None:
        self.scope, self.forces = scope, forces
        self.turns.clear()

    def is_forcing(self, scope: int) -> bool:
        return self.forces and self.scope == scope

    def untaken(self, scope: int, arm: Arm) -> int:
        return sum((scope, inner) not in self.visits for inner in range(*arm))

    def choose(self, scope: int, arms: list[Arm], natural: int | None = None) -> int | None:
        """Under force, the least visited of the arms that still hold something new."""
        wanted = [number for number, arm in enumerate(arms) if self.is_forcing(scope) and self.untaken(scope, arm)]
        chosen = min(wanted, key=lambda it: (self.visits[scope, arms[it][0]], it != natural), default=natural)
        if chosen is not None and range(*arms[chosen]):
            self.visits[scope, arms[chosen][0]] += 1
        return chosen

    def branch(self, scope: int, value: object, *arms: Arm) -> object:
        try:
            natural = 0 if value else 1
        except Exception:
            natural, value = 1, None
        chosen = self.choose(scope, list(arms), natural)
        return value if chosen == natural else None if chosen else self.made_up()

    def repeats(self, scope: int, value: object, arm: Arm) -> bool:
        if self.scope != scope:
            return bool(value)
        self.turns[arm] += 1
        return self.turns[arm] <= MAX_TURNS and self.choose(scope, [arm], 0 if value else None) == 0

    def items(self, scope: int, source: Any, arm: Arm) -> Any:
        if self.scope != scope:
            return source
        try:
            items = list(islice(source, MAX_TURNS))
        except Exception:
            items = [self.made_up()]
        return (items or [self.made_up()]) if self.choose(scope, [arm], 0 if items else None) == 0 else []

    def entering(self, scope: int, manager: object) -> object:
        return Entering(manager) if self.scope == scope else manager

    def fail(self, scope: int, arms: list[Arm]) -> None:
        if handler := self.choose(scope, arms, 0):
            raise Forced(handler)

    @staticmethod
    def catches(handler: int, named: Any) -> Any:
        error = sys.exc_info()[1]
        if isinstance(error, (Forced, Stop)):
            return Forced if error.args == (handler,) else ()
        return named

    def tolerate(self, scope: int, is_meant: bool) -> Any:
        """Called in an `except`. The top level always goes on, since its definitions are needed."""
        error = sys.exc_info()[1]
        is_own_way_out = (is_meant or isinstance(error, SystemExit)) and scope != 0 and not self.forces
        if self.scope != scope or isinstance(error, Stop) or is_own_way_out:
            raise
        return self.made_up()

    def found(self, scope: int) -> Callable[[Any], Any]:
        def keep(function: Any) -> Any:
            self.functions[scope] = function
            return function

        return keep

    def unreached(self) -> Iterator[int]:
        """The functions that are known, including those that driving another brings to light."""
        done: set[int] = set()
        while waiting := sorted(self.functions.keys() - done):
            done.add(waiting[0])
            yield waiting[0]

    @staticmethod
    def made_up() -> Any:
        return StandIn(MADE_UP)
