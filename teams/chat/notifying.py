"""Who is notified of a message that needs a person."""

from teams.chat.mentions import mentioned
from teams.models import Message, Topic
from yaoyao.accounts.models import User
from yaoyao.core.text import fold
from yaoyao.notifications.actions import notify
from yaoyao.notifications.models import Notification


def writers_in(*topics: Topic | None) -> set[int]:
    said = Message.objects.filter(topic__in=[topic for topic in topics if topic], author_kind="person")
    return set(map(int, said.order_by().values_list("author_id", flat=True).distinct()))


def tell(message: Message, kind: str, people: set[int], *, or_the_owner: bool = True) -> None:
    """Notify those of the people who may read the message. If there is none, notify the workspace's owner."""
    team = message.topic.team
    readers = User.objects.filter(workspaces=team.workspace_id, is_active=True).values_list("pk", flat=True)
    if team.is_direct:
        told = list(readers.filter(pk=team.private_to_id or 0))
    else:
        told = list(readers.filter(pk__in=people))
        told = told or (list(readers.filter(owned_workspaces=team.workspace_id)) if or_the_owner else [])
    notify(told, kind, message.id)


def tell_the_mentioned(reply: Message) -> None:
    """For an agent's reply. Its “@all” means the agents only."""
    if "@" in fold(reply.text):
        team = reply.topic.team
        people = {person.pk: person.username for person in User.objects.filter(workspaces=team.workspace_id)}
        named = set(mentioned(reply.text, people, everyone=[]))
        if named := named & {team.private_to_id} if team.is_direct else named:
            tell(reply, Notification.Kind.MENTION, named, or_the_owner=False)
