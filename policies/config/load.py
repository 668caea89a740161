"""Reads a policy strictly, and reports all of its mistakes at once."""

import re
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from policies.config.base import resolve
from policies.config.mistakes import Mistake, PolicyError
from policies.config.model import Policy
from policies.text.spelling import nearest
from policies.text.yaml_document import Document, Location, YamlError, read_yaml

POLICY_PATH = ".github/foureyes.yml"
MAX_POLICY_BYTES = 256 * 1024
MAX_VALUES = 20_000
MAX_DEPTH = 12
MAX_MISTAKES = 100
MAX_SHOWN = 120

_MESSAGES = {
    "missing": "is missing",
    "string_type": "must be text; put quotes around it if it holds a colon or a bracket",
    "string_too_short": "is empty",
    "string_unicode": "holds an escape that is not a character",
    "int_type": "must be a whole number",
    "int_parsing": "must be a whole number",
    "greater_than_equal": "must be at least 1",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
    "dict_type": "must be names, each with a colon and its value",
}


def load_policy(data: bytes) -> Policy:
    """Raises PolicyError."""
    return _load(_read(data), Policy())


def load_over(base: Policy, data: bytes) -> tuple[Policy, tuple[Mistake, ...]]:
    """A repository's file on a base policy, and what it says in vain. Raises PolicyError."""
    document = _read(data)
    resolved = resolve(base, _load(document, base))
    places = {"allow_self_approval": ("approvals", "allow_self_approval")}
    found = ((places.get(key) or tuple(key.split(".")), why) for key, why in resolved.ignored)
    ignored = (Mistake(_locate(document, at)[1], _key(at), None, why) for at, why in found)
    return resolved.policy, tuple(ignored)


def _load(document: Document, base: Policy) -> Policy:
    mistakes = [
        Mistake(line, _key(at), None, "is given twice; keep one")
        for at, line in document.repeats[:MAX_MISTAKES]
    ]
    mistakes += _clashes(document, base)
    try:
        policy = Policy.model_validate(_with_agents(document.data, base))
    except ValidationError as error:
        found = [_explain(document, details) for details in error.errors()[:MAX_MISTAKES]]
        # A mistyped key is one mistake, not also a missing one.
        meant = {m.key.rpartition(".")[0] + "." + m.nearest for m in found if m.nearest}
        mistakes += [m for m in found if m.key not in meant and f".{m.key}" not in meant]
        raise PolicyError(mistakes or found) from None
    if mistakes:
        raise PolicyError(mistakes)
    return policy


def _read(data: bytes) -> Document:
    try:
        if len(data) > MAX_POLICY_BYTES:
            raise YamlError(1, f"is larger than {MAX_POLICY_BYTES // 1024} KB")
        document = read_yaml(data.decode("utf-8-sig"), max_values=MAX_VALUES, max_depth=MAX_DEPTH)
        if document.data is None:
            raise YamlError(1, "is empty; the shortest policy is `version: 1`")
        return document
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise PolicyError([Mistake(line, "", None, "is not UTF-8; save it as UTF-8")]) from None
    except YamlError as error:
        raise PolicyError([Mistake(error.line, "", _shown(error.found), error.message)]) from None


def _with_agents(data: Any, base: Policy) -> Any:
    """Each agent's keys are read in the light of the other's, which may be the base's."""
    if not isinstance(data, dict):
        return data
    builder = data.get("builder")
    agents: dict[str, Any] = {"builder": base.builder} if base.builder else {}
    needs_one = isinstance(builder, dict) and "command" in builder
    if "verifier" in base.model_fields_set or (needs_one and base.verifier):
        agents["verifier"] = base.verifier or "none"
    return data | {key: agent for key, agent in agents.items() if data.get(key) is None}


def _clashes(document: Document, base: Policy) -> Iterator[Mistake]:
    """Mistakes between keys. The model would look for them only once all else is right."""
    data = document.data if isinstance(document.data, dict) else {}
    tests = data.get("tests")

    def mistake(at: Location, message: str) -> Mistake:
        return Mistake(_locate(document, at)[1], _key(at), None, message)

    if data.get("image") and data.get("dockerfile"):
        yield mistake(("dockerfile",), "cannot be given together with `image`; keep one")
    has_image = data.get("image") or data.get("dockerfile") or base.image or base.dockerfile
    if data.get("builder") and not has_image:
        yield mistake(("builder",), "needs somewhere to run; add `image` or `dockerfile`")
    if (
        isinstance(tests, dict)
        and tests.get("canary")
        and not (tests.get("unit") or base.tests.unit)
    ):
        yield mistake(("tests", "canary"), "needs `tests.unit`, the command that it must fail")


def _explain(document: Document, error: ErrorDetails) -> Mistake:
    kind, where = error["type"], error["loc"]
    at, line = _locate(document, where)
    value, meant = _shown(error["input"]), None
    if kind == "extra_forbidden":
        keys = _keys(where[:-1])
        meant = nearest(str(where[-1]), keys) or _elsewhere(str(where[-1]))
        message = "is not a known key" + ("" if meant else f"; the keys here are {_list(keys)}")
    elif kind == "literal_error":
        choices = re.findall(r"[\w-]+", error["ctx"]["expected"].replace(" or ", " "))
        meant = nearest(value or "", choices)
        message = f"must be {'one of ' if choices[1:] else ''}{_list(choices)}"
    elif kind == "model_type":
        message = f"must hold keys, each with a colon and a space: {_list(_keys(where)[:8])}"
    elif kind == "value_error":
        message = str(error["ctx"]["error"])
    elif error["input"] is None:
        message = "is empty"
    else:
        message = _MESSAGES.get(kind, "is not valid")
    if kind == "missing" or not at:
        at = (*at, *where[-1:])
    if at == ("verifier",) and at not in document.lines:
        line = document.lines.get(("builder",), line)
    return Mistake(line, _key(at), value, message, meant)


def _locate(document: Document, where: Location) -> tuple[Location, int]:
    """The place as it was typed: short forms lack some of the model's steps."""
    at: Location = ()
    node, line = document.data, 1
    for step in where:
        if (isinstance(node, dict) and step in node) or (
            isinstance(node, list) and isinstance(step, int)
        ):
            at, node = (*at, step), node[step]  # type: ignore[index]
            line = document.lines.get(at, line)
    return at, line


def _keys(where: Location) -> list[str]:
    model: type[BaseModel] | None = Policy
    for step in where:
        if model and step in model.model_fields:
            model = _section(model.model_fields[str(step)].annotation)
    return list(model.model_fields) if model else []


def _section(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section, get_args(annotation))), None)


def _elsewhere(key: str) -> str | None:
    """A right key at the wrong indentation."""
    if key in Policy.model_fields:
        return key
    return next((f"{top}.{key}" for top in Policy.model_fields if key in _keys((top,))), None)


def _key(at: Location) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:MAX_SHOWN]}" for step in at)
    return "".join(steps).removeprefix(".")


def _shown(value: object) -> str | None:
    if not isinstance(value, str):
        return None
    return value if len(value) <= MAX_SHOWN else value[:MAX_SHOWN] + "…"


def _list(words: list[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)
