"""Direct chats, and what a model is sent in a chat."""

import json

from tests.support.model import call, finish, write


def sent(request):
    return json.dumps(request.body, ensure_ascii=False)


def prompt_in(office, model, topic, text="Hello"):
    """All that the model is sent for a message in this topic."""
    office.say(text, topic=topic)
    office.work()
    return sent(model.requests[-1])


def direct_topic(office, agent="Lead"):
    return office.post(f"agents/{office.agents[agent]}/chat")["default_topic"]


def chat_with_a_finished_task(office, model):
    """A direct chat with the lead, from which the starter team was given a task that it has completed."""
    chat = direct_topic(office)
    start = call("workspace_start_team_task", teamId="Starter team", title="Task", content="Write")
    model.will("Lead", start, "Started", [write("a.md", "Text"), finish()])
    office.say("Go", topic=chat)
    office.work()
    return chat
