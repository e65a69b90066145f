from django.urls import URLPattern, path

from runtimes.bundled import views


def routes(kind: str, create_path: str) -> list[URLPattern]:
    below = {
        "": views.create,
        "/<uuid:run_id>": views.standing,
        "/<uuid:run_id>/stop": views.stop,
        "/<uuid:run_id>/approvals/<uuid:approval_id>": views.answer,
        "/<uuid:run_id>/artifacts/<uuid:artifact_id>/content": views.content,
    }
    return [path(create_path.lstrip("/") + route, view, {"kind": kind}) for route, view in below.items()]
