"""The gate as LangChain middleware."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from ._gate import Gate, Refused


def _answer(request: ToolCallRequest, refusal: Refused) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(str(refusal), tool_call_id=call["id"], name=call["name"], status="error")


class GateMiddleware(AgentMiddleware):
    """List it last, so that it sees each call as other middleware has left it."""

    def __init__(self, gate: Gate) -> None:
        super().__init__()
        self._gate = gate

    def _gate_for(self, request: ToolCallRequest) -> Gate:
        thread = request.runtime.config.get("configurable", {}).get("thread_id")
        return self._gate if thread is None else dataclasses.replace(self._gate, session=str(thread))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolMessage | Command[Any]]
    ) -> ToolMessage | Command[Any]:
        try:
            self._gate_for(request).check(request.tool_call["name"], request.tool_call["args"])
        except Refused as refusal:
            return _answer(request, refusal)
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolMessage | Command[Any]]]
    ) -> ToolMessage | Command[Any]:
        try:
            await self._gate_for(request).acheck(request.tool_call["name"], request.tool_call["args"])
        except Refused as refusal:
            return _answer(request, refusal)
        return await handler(request)
