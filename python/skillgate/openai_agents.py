"""The gate as a tool guardrail of the OpenAI Agents SDK."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable
from typing import Any

from agents import FunctionTool, Tool, ToolGuardrailFunctionOutput, ToolInputGuardrail, ToolInputGuardrailData

from ._gate import Gate, Refused


def guardrail(gate: Gate) -> ToolInputGuardrail[Any]:
    """For the `tool_input_guardrails` of a function tool or an MCP server."""

    async def check(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        try:
            await gate.acheck(data.context.tool_name, json.loads(data.context.tool_arguments or "{}"))
        except Refused as refusal:
            return ToolGuardrailFunctionOutput.reject_content(str(refusal))
        except ValueError as error:
            return ToolGuardrailFunctionOutput.reject_content(f"skillgate cannot read the arguments: {error}")
        return ToolGuardrailFunctionOutput.allow()

    return ToolInputGuardrail(check, name="skillgate")


def guard_tools(gate: Gate, tools: Iterable[Tool]) -> list[Tool]:
    """Copies of `tools` with the guardrail added. A tool that takes none is an error, or it would only seem gated."""
    guarded: list[Tool] = []
    for tool in tools:
        if not isinstance(tool, FunctionTool):
            raise TypeError(f"a {type(tool).__name__} takes no guardrail; call `gate.check` in its executor")
        copied = copy.copy(tool)
        copied.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), guardrail(gate)]
        guarded.append(copied)
    return guarded
