"""The kinds of value in a policy, each brought to one spelling."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from policies.text.patterns import clean_pattern

WORKFLOWS = ".github/workflows/"

_PERSON_OR_TEAM = re.compile(r"[a-z0-9][a-z0-9_-]*(/[a-z0-9_][a-z0-9._-]*)?")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_COMPONENT = re.compile(r"\w[\w.-]*")


def listed(value: object) -> object:
    """One item may stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def one_or_many(item: Any) -> BeforeValidator:
    return BeforeValidator(listed, json_schema_input_type=item | list[item])


def short_for(key: str, model: Any) -> BeforeValidator:
    """Plain text may stand for a mapping that holds only `key`."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value,
        json_schema_input_type=str | model,
    )


def _some(items: tuple[str, ...]) -> tuple[str, ...]:
    if not items:
        raise ValueError("must list at least one")
    return items


def _text(value: str) -> str:
    if not value.strip():
        raise ValueError("is empty")
    if "\0" in value:
        raise ValueError("holds a NUL character")
    return value.strip()


def _pattern(value: str) -> str:
    # Read as one name it would match nothing, and so protect nothing.
    if re.search(r"[,;] |/[,;]|/ | - ", value):
        raise ValueError("looks like several paths; write a list, as in [docs/, src/]")
    return clean_pattern(value)


def _file(value: str) -> str:
    path = clean_pattern(value)
    if "*" in path or path.endswith("/"):
        raise ValueError("must name one file, with no stars")
    if ".git" in path.lower().split("/"):
        raise ValueError("lies inside .git; name a file of the repository")
    return path


def _person_or_team(value: str) -> str:
    name = value.strip().removeprefix("@").lower()
    if not _PERSON_OR_TEAM.fullmatch(name):
        raise ValueError('must be one GitHub login or team, such as "@octocat" or "@acme/qa"')
    return name


def _login(value: str) -> str:
    name = value.strip().removeprefix("@").lower()
    # GitHub's search writes an App's bot as app/NAME.
    name = f"{name.removeprefix('app/')}[bot]" if name.startswith("app/") else name
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*(\[bot\])?", name):
        raise ValueError('must be one GitHub login, such as "octocat" or "dependabot[bot]"')
    return name


def _workflow(value: str) -> str:
    name = value.strip().removeprefix("./").removeprefix("/").removeprefix(WORKFLOWS)
    if not re.fullmatch(r"[^/*\0]+\.ya?ml", name):
        raise ValueError(f"must be the name of one file in {WORKFLOWS}, such as tests.yml")
    return name


def _variable(value: str) -> str:
    if not _VARIABLE.fullmatch(value):
        raise ValueError("must be the name of a secret, such as STAGING_URL, and never its value")
    return value


def _name_of_a_variable(value: str) -> str:
    if not _VARIABLE.fullmatch(value):
        raise ValueError("must be the name of a variable, of letters, digits and underscores")
    return value


def _setting(value: str) -> str:
    return value and _text(value)


def _component(value: str) -> str:
    if not _COMPONENT.fullmatch(value):
        raise ValueError("must be one word of letters, digits, dots, dashes and underscores")
    return value


SOME = AfterValidator(_some)
_DISTINCT = AfterValidator(lambda items: tuple(dict.fromkeys(items)))

Text = Annotated[str, AfterValidator(_text)]
File = Annotated[str, AfterValidator(_file)]
ComponentName = Annotated[str, AfterValidator(_component)]
Login = Annotated[str, AfterValidator(_login)]
WorkflowFile = Annotated[str, AfterValidator(_workflow)]
Environment = dict[
    Annotated[str, AfterValidator(_name_of_a_variable)], Annotated[str, AfterValidator(_setting)]
]
AtLeastOne = Annotated[int, Field(ge=1)]

_Pattern = Annotated[str, AfterValidator(_pattern)]
_Person = Annotated[str, AfterValidator(_person_or_team)]
_Secret = Annotated[str, AfterValidator(_variable)]

Words = Annotated[tuple[Text, ...], one_or_many(str), _DISTINCT]
Files = Annotated[tuple[File, ...], one_or_many(str), _DISTINCT]
Patterns = Annotated[tuple[_Pattern, ...], one_or_many(str), _DISTINCT]
# Rulesets write a branch as a whole ref, and people copy it from there.
_Branch = Annotated[_Pattern, AfterValidator(lambda name: name.removeprefix("refs/heads/"))]
Branches = Annotated[tuple[_Branch, ...], one_or_many(str), _DISTINCT]
SomePatterns = Annotated[Patterns, SOME]
People = Annotated[tuple[_Person, ...], one_or_many(str), _DISTINCT]
Secrets = Annotated[tuple[_Secret, ...], one_or_many(str), _DISTINCT]
