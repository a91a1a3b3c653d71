"""The guardrail in a real run of the OpenAI Agents SDK."""

from __future__ import annotations

import asyncio
from typing import Any

import scripted_model
import support
from agents import Agent, OpenAIChatCompletionsModel, Runner, WebSearchTool, function_tool
from openai import AsyncOpenAI
from skillgate import Gate
from skillgate.openai_agents import guard_tools


class Sync(support.AdapterContract):
    def start(self, agent: Agent[Any]) -> Any:
        return Runner.run_sync(agent, "go")

    def converse(self, gate: Gate, command: str) -> str:
        @function_tool
        def run(command: str) -> str:
            self.ran.append(command)
            return "it ran"

        with scripted_model.serve(command) as url:
            model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=url, api_key="made-up"))
            return str(self.start(Agent("worker", model=model, tools=guard_tools(gate, [run]))).final_output)

    def test_a_tool_that_cannot_be_gated_is_an_error(self) -> None:
        self.assertRaisesRegex(TypeError, "WebSearchTool", guard_tools, self.gate, [WebSearchTool()])


class Async(Sync):
    def start(self, agent: Agent[Any]) -> Any:
        return asyncio.run(Runner.run(agent, "go"))
