"""Direct chats, and what a model is sent in a chat."""

import json


def sent(request):
    return json.dumps(request.body, ensure_ascii=False)


def prompt_in(office, model, topic, text="Hello"):
    """All that the model is sent for a message in this topic."""
    office.say(text, topic=topic)
    office.work()
    return sent(model.requests[-1])


def direct_topic(office, agent="Lead"):
    return office.post(f"agents/{office.agents[agent]}/chat")["default_topic"]
