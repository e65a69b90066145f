from django.urls import include, path
from rest_framework.routers import SimpleRouter

from runtimes.manager import api, views

user = SimpleRouter(trailing_slash=False, use_regex_path=False)
user.register("deployments", api.Deployments)
user.register("deployments/<uuid:id>/artifacts", api.Archives)
user.register("deployments/<uuid:id>/callbacks", api.Callbacks)

urlpatterns = [
    path("api/agnet/user/", include(user.urls)),
    path("api/agnet/callbacks/swarm-events", views.callback, name="swarm-events"),
    path("api/agnet/callbacks/runtime-events", views.callback),
    path("api/agnet/inputs/<token>", views.run_input, name="run-input"),
    path("deployments/<uuid:deployment_id>/diagnostics", views.diagnostics, name="diagnostics"),
]
