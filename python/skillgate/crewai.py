"""The gate as CrewAI's tool hooks."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextvars import ContextVar

from crewai import hooks

from ._gate import Gate

_log = logging.getLogger("skillgate")


def register(gate: Gate) -> Callable[[], None]:
    """Gates every tool of every crew in this process. Returns a function that undoes this."""
    # CrewAI tells the model only that a hook blocked the call, so the reason is put in afterwards.
    reason: ContextVar[str | None] = ContextVar("reason", default=None)

    def before(context: hooks.ToolCallHookContext) -> bool:
        reason.set(None)
        try:
            gate.check(context.tool_name, context.tool_input)
        except Exception as refusal:  # CrewAI would swallow it, and run the call.
            reason.set(str(refusal))
            _log.warning("%s", refusal)
            return False
        return True

    def after(context: hooks.ToolCallHookContext) -> str | None:
        said = reason.get()
        reason.set(None)
        return said

    def unregister() -> None:
        hooks.unregister_before_tool_call_hook(before)
        hooks.unregister_after_tool_call_hook(after)

    hooks.register_before_tool_call_hook(before)
    hooks.register_after_tool_call_hook(after)
    return unregister
