"""One node for each subtask, which sees only its direct dependencies, and SQLite's saver.

The node is a plain tool loop. A prebuilt agent in each node would also save every model call, at more CPU.
"""

import asyncio
import operator
import sys
import uuid
from collections.abc import Awaitable, Callable
from typing import Annotated, TypedDict

import job
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph

write_file = tool(job.write_file)
model = ChatOpenAI(model="scripted", base_url=sys.argv[1], api_key="none").bind_tools([write_file])


class State(TypedDict):
    summaries: Annotated[dict[str, str], operator.or_]


def node(task: dict) -> Callable[[State], Awaitable[State]]:
    async def work(state: State) -> State:
        inputs = "".join(f"\n{title}: {state['summaries'][title]}" for title in task["after"])
        messages = [SystemMessage(job.INSTRUCTIONS.format(**task)), HumanMessage(job.brief(task) + inputs)]
        while (reply := await model.ainvoke(messages)).tool_calls:
            messages += [reply, *[await write_file.ainvoke(call) for call in reply.tool_calls]]
        return {"summaries": {task["title"]: reply.text}}

    return work


async def main() -> None:
    async with AsyncSqliteSaver.from_conn_string("checkpoints.sqlite3") as saver:

        def build(plan: job.Plan) -> Callable[[], Awaitable[object]]:
            graph = StateGraph(State)
            for task in plan:
                graph.add_node(task["title"], node(task))
                graph.add_edge(task["after"] or START, task["title"])
            compiled = graph.compile(checkpointer=saver)
            config = {"configurable": {"thread_id": str(uuid.uuid4())}, "recursion_limit": 100}
            return lambda: compiled.ainvoke({"summaries": {}}, config)

        await job.serve(build)


if __name__ == "__main__":
    asyncio.run(main())
