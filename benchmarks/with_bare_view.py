"""`yaoyao serve`, with one more route: /bare, which inserts a row and does nothing else."""

import itertools
import json

from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from yaoyao import startup
from yaoyao.cli import main

numbers = itertools.count(1)


def add_route() -> None:
    startup.set_up_django()
    from runtimes.manager.models import Callback
    from yaoyao.urls import urlpatterns

    @csrf_exempt
    def bare(request: HttpRequest) -> JsonResponse:
        body = json.loads(request.body)
        row = {"deployment_id": body["deployment_id"], "runtime_deployment_id": "bare", "sequence": next(numbers)}
        Callback.objects.create(**row, body=body)
        return JsonResponse({"status": "stored"})

    urlpatterns.insert(0, path("bare", bare))


if __name__ == "__main__":
    add_route()
    main()
