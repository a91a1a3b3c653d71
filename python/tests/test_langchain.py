"""The middleware in a real LangChain agent."""

from __future__ import annotations

import asyncio
from typing import Any

import support
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from skillgate import Gate
from skillgate.langchain import GateMiddleware


class Scripted(GenericFakeChatModel):
    def bind_tools(self, *args: Any, **kwargs: Any) -> Scripted:
        return self


class Sync(support.AdapterContract):
    thread: str | None = None

    def start(self, agent: Any, *given: Any) -> Any:
        return agent.invoke(*given)

    def converse(self, gate: Gate, command: str) -> str:
        @tool
        def run(command: str) -> str:
            """Runs a command."""
            self.ran.append(command)
            return "it ran"

        call = AIMessage("", tool_calls=[{"name": "run", "args": {"command": command}, "id": "1"}])
        agent = create_agent(Scripted(messages=iter([call, "done"])), [run], middleware=[GateMiddleware(gate)])
        config = {"configurable": {"thread_id": self.thread}} if self.thread else None
        return str(self.start(agent, {"messages": ["go"]}, config)["messages"][2].content)

    def test_a_thread_is_a_conversation(self) -> None:
        self.thread = "one"
        self.approve(self.converse(self.gate, support.UNALLOWED))
        self.thread = "two"
        self.assertIn("guard approve", self.converse(self.gate, support.UNALLOWED))
        self.thread = "one"
        self.assertIn("it ran", self.converse(Gate(), support.UNALLOWED))


class Async(Sync):
    def start(self, agent: Any, *given: Any) -> Any:
        return asyncio.run(agent.ainvoke(*given))
