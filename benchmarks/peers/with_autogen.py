"""GraphFlow, with one agent for each subtask, which sees only its direct dependencies.

AutoGen advises against saving a team that runs, so each agent's state is saved when it has answered.
"""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path

import job
from autogen_agentchat.agents import AssistantAgent, MessageFilterAgent, MessageFilterConfig, PerSourceFilter
from autogen_agentchat.messages import TextMessage
from autogen_agentchat.teams import DiGraphBuilder, GraphFlow
from autogen_core.model_context import UnboundedChatCompletionContext
from autogen_core.models import UserMessage
from autogen_ext.models.openai import OpenAIChatCompletionClient

ABILITIES = {"vision": False, "function_calling": True, "json_output": False, "structured_output": False}
client = OpenAIChatCompletionClient(
    model="scripted", base_url=sys.argv[1], api_key="none", model_info={**ABILITIES, "family": "unknown"}
)


def name_of(title: str) -> str:
    return title.replace("-", "_")


def agent_for(task: dict) -> MessageFilterAgent:
    agent = AssistantAgent(
        name_of(task["title"]),
        client,
        tools=[job.write_file],
        system_message=job.INSTRUCTIONS.format(**task),
        model_context=UnboundedChatCompletionContext([UserMessage(content=job.brief(task), source="user")]),
        max_tool_iterations=5,
    )
    sources = [PerSourceFilter(source=name_of(title), position="last", count=1) for title in task["after"]]
    return MessageFilterAgent(agent.name, agent, MessageFilterConfig(per_source=sources))


def build(plan: job.Plan) -> Callable[[], Awaitable[object]]:
    agents, graph = {name_of(task["title"]): agent_for(task) for task in plan}, DiGraphBuilder()
    for task in plan:
        graph.add_node(agents[name_of(task["title"])])
        for title in task["after"]:
            graph.add_edge(name_of(title), name_of(task["title"]))
    team = GraphFlow(graph.get_participants(), graph.build())

    async def run() -> None:
        async for message in team.run_stream(task="Run the plan"):
            if isinstance(message, TextMessage) and message.source in agents:
                Path(f"{message.source}.json").write_text(json.dumps(await agents[message.source].save_state()))
        Path("team.json").write_text(json.dumps(await team.save_state(), default=str))

    return run


if __name__ == "__main__":
    asyncio.run(job.serve(build))
