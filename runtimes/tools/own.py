from typing import Any

from runtimes.tools.base import Call, Tool
from yaoyao.agents.tools import OWN_TOOL
from yaoyao.events.receipts import Result


class OwnTool(Tool):
    """Stands for a step that a program takes by itself, so that asking leave for it is an approval like any other."""

    tool_name = OWN_TOOL
    changes_data = False

    step: str
    details: Any = None

    def run(self, call: Call) -> Result:
        return {"next": "It is allowed, and has not been done. Take that same step now."}
