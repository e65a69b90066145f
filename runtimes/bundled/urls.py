from django.urls import URLPattern, path

from runtimes.bundled import views


def routes(kind: str, create_path: str) -> list[URLPattern]:
    below = {
        "": views.create,
        "/<uuid:job_id>": views.standing,
        "/<uuid:job_id>/stop": views.stop,
        "/<uuid:job_id>/approvals/<uuid:approval_id>": views.answer,
        "/<uuid:job_id>/artifacts/<uuid:artifact_id>/content": views.content,
    }
    return [path(create_path.lstrip("/") + route, view, {"kind": kind}) for route, view in below.items()]
