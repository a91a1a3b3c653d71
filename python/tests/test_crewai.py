"""The hooks in a real crew."""

from __future__ import annotations

import asyncio

import scripted_model
import support
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool
from skillgate import Gate
from skillgate.crewai import register


class Sync(support.AdapterContract):
    def start(self, crew: Crew) -> object:
        return crew.kickoff()

    def converse(self, gate: Gate, command: str) -> str:
        @tool("run")
        def run(command: str) -> str:
            """Runs a command."""
            self.ran.append(command)
            return "it ran"

        unregister = register(gate)
        try:
            with scripted_model.serve(command) as url:
                model = LLM(model="openai/gpt-4o", base_url=url, api_key="made-up")
                agent = Agent(role="worker", goal="work", backstory="none", llm=model, tools=[run])
                task = Task(description="go", expected_output="text", agent=agent)
                return str(self.start(Crew(agents=[agent], tasks=[task])))
        finally:
            unregister()


class Async(Sync):
    def start(self, crew: Crew) -> object:
        return asyncio.run(crew.akickoff())
