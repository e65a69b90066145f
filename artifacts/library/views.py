from collections import Counter
from itertools import accumulate

from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from artifacts.library.models import LibraryFile
from artifacts.models import SearchText
from yaoyao.core.actors import Actor
from yaoyao.core.text import storable
from yaoyao.web.pages import page

FILES_PER_PAGE = 100


@page
def library(request: HttpRequest, actor: Actor, template: str = "knowledge/library.html") -> HttpResponse:
    folder = storable(request.GET.get("folder", "")).strip("/")
    files = LibraryFile.objects.seen_by(actor.workspace_id, actor.user_id).in_folder(folder)
    inside = [path.removeprefix(f"{folder}/") for path in files.filter(version=1).values_list("path", flat=True)]
    folders = Counter(path.partition("/")[0] for path in inside if "/" in path)
    names = Paginator(sorted({path for path in inside if "/" not in path}, key=str.casefold), FILES_PER_PAGE)
    shown, prefix = names.get_page(request.GET.get("page")), f"{folder}/" if folder else ""
    here = files.filter(path__in=[prefix + name for name in shown]).newest().select_related("tree")
    has_no_text = Exists(SearchText.objects.filter(artifact=OuterRef("pk"), text=""))
    parts = folder.split("/") if folder else []
    context = {
        "folder": folder,
        "trail": list(zip(accumulate(parts, "{}/{}".format), parts, strict=True)),
        "folders": [(prefix + name, name, folders[name]) for name in sorted(folders, key=str.casefold)],
        "files": sorted(here.annotate(has_no_text=has_no_text), key=lambda file: file.path.casefold()),
        "page": shown,
    }
    return render(request, template, context)
