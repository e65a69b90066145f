from tests.support.model import call


def says(office, text):
    office.say(text)
    office.work()


def reply_to_hello(office):
    earlier = len(office.replies())
    says(office, "Hello")
    (reply,) = office.replies()[earlier:]
    return reply


def fetch(url, **more):
    return call("fetch_url", url=url, **more)
