"""Reads a SKILL.md, as the Agent Skills specification (agentskills.io) defines it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import yaml
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from yaoyao.core.errors import Invalid

FILE_NAME = "SKILL.md"
MAX_CHARS, MAX_FRONTMATTER_CHARS = 100_000, 10_000
MAX_LENGTHS = {"name": 64, "description": 1024, "compatibility": 500, "license": MAX_FRONTMATTER_CHARS}
_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)


class BrokenSkill(Invalid):
    code = "broken_skill"
    message = gettext_lazy("{path}, line {line}: {problem}")


@dataclass(frozen=True)
class Manifest:
    name: str
    description: str
    body: str
    text: str
    """The whole file."""


Fault = Callable[[int, str], BrokenSkill]


def parse(text: str, path: str = FILE_NAME, folder: str = "") -> Manifest:
    """`folder` is the name of the folder that holds the file, if it has one. Unknown fields are kept, and ignored."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")

    def fault(offset: int, problem: str) -> BrokenSkill:
        return BrokenSkill(path=path, line=text.count("\n", 0, offset) + 1, problem=problem, field="text")

    if len(text) > MAX_CHARS:
        raise fault(
            MAX_CHARS, _("The file has over {n:,} characters. Move details to other files.").format(n=MAX_CHARS)
        )
    if not (opening := _FENCE.match(text, len(text) - len(text.lstrip("\n")))):
        raise fault(0, _("The file must begin with a line of ---, followed by its name and description."))
    if not (closing := _FENCE.search(text, opening.end(), MAX_FRONTMATTER_CHARS)):
        raise fault(opening.start(), _("No second line of --- ends the frontmatter that begins here."))

    def in_frontmatter(offset: int, problem: str) -> BrokenSkill:
        return fault(opening.end() + offset, problem)

    fields = _fields_in(text[opening.end() : closing.start()], in_frontmatter)
    _check(fields, folder, in_frontmatter)
    name, description = (" ".join(fields[key].value.split()) for key in ("name", "description"))
    return Manifest(name, description, text[closing.end() :].strip(), text)


def _fields_in(frontmatter: str, fault: Fault) -> dict[str, yaml.Node]:
    try:
        # Nodes know their place in the file, and composing them builds no object and expands no alias.
        root = yaml.compose(frontmatter, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        if isinstance(error, yaml.parser.ParserError):
            mark = error.problem_mark
        problem = _("This is not valid YAML ({why}). Put a value that has a colon in quotation marks.")
        why = getattr(error, "problem", None) or getattr(error, "reason", "nested too deeply")
        raise fault(mark.index if mark else getattr(error, "position", 0), problem.format(why=why)) from None
    if root and not isinstance(root, yaml.MappingNode):
        raise fault(root.start_mark.index, _("The frontmatter must have fields, such as “name: weekly-report”."))
    fields: dict[str, yaml.Node] = {}
    for key, value in root.value if root else []:
        name = key.value if isinstance(key, yaml.ScalarNode) else ""
        if name in fields:
            raise fault(key.start_mark.index, _("“{field}” is given twice.").format(field=name))
        value.start_mark = key.start_mark
        fields[name] = value
    return fields


def _check(fields: dict[str, yaml.Node], folder: str, fault: Fault) -> None:
    for field, most in MAX_LENGTHS.items():
        node, is_required = fields.get(field), field in {"name", "description"}
        if node is None:
            if is_required:
                raise fault(0, _("The frontmatter that begins here has no “{field}”.").format(field=field))
        elif not isinstance(node, yaml.ScalarNode) or not is_required <= len(node.value.strip()) <= most:
            problem = _("“{field}” must be a text of 1 to {n:,} characters.")
            raise fault(node.start_mark.index, problem.format(field=field, n=most))
    if (metadata := fields.get("metadata")) and metadata.value and not isinstance(metadata, yaml.MappingNode):
        raise fault(metadata.start_mark.index, _("“metadata” must be a map of keys and values."))

    name, at = fields["name"].value.strip(), fields["name"].start_mark.index
    if name != name.lower() or not all(part.isalnum() for part in name.split("-")):
        raise fault(at, _("A name has lower-case letters and digits, with single hyphens between them."))
    # A code host adds the branch to a download's folder, and a file manager adds a number to a copy.
    if folder and not re.fullmatch(rf"{re.escape(name)}(-main|-master|-v?[\d.]+| .*)?", folder, re.IGNORECASE):
        raise fault(at, _("The name must be that of the skill's folder, “{folder}”.").format(folder=folder))
