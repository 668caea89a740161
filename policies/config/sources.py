"""A resolved policy as YAML, with where each value came from."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel

from policies.config.budget import Budget, NodeBudget, narrow
from policies.config.model import Approvals, Commits, Line, Policy, Tests

# Each key of these has a source of its own.
_SECTIONS = (Approvals, Budget, Commits, Line, NodeBudget, Tests)


def with_sources(policy: Policy, base: Policy | None) -> str:
    """It reads back as the same policy."""
    return "".join(f"{line}\n" for line in _lines(policy, base or Policy()))


def _lines(section: BaseModel, base: BaseModel) -> Iterator[str]:
    for key in type(section).model_fields:
        value, theirs = getattr(section, key), getattr(base, key)
        # A Verifier may follow from the Builder, and `ci` left out means more than its default.
        is_in_base = key in base.model_fields_set or (key == "verifier" and theirs is not None)
        is_own = value != theirs or (
            key == "ci" and key in section.model_fields_set - base.model_fields_set
        )
        source = "repository" if is_own else "base" if is_in_base else "default"
        if isinstance(value, _SECTIONS):
            yield f"{key}:"
            yield from (f"  {line}" for line in _lines(value, theirs))
        elif isinstance(value, tuple) and value:
            yield f"{key}:"
            for item in value:
                yield f"  - {_flow(item)}  # {'base' if item in (theirs or ()) else 'repository'}"
        elif isinstance(value, dict) and value:
            yield f"{key}:"
            for name, item in value.items():
                whose = "base" if theirs.get(name) == item else "repository"
                yield f"  {name}: {_flow(item)}  # {whose}"
        elif key == "verifier" and value is None and getattr(section, "builder", None):
            yield f"{key}: none  # {'base' if is_in_base and not is_own else 'repository'}"
        elif value is not None and (key, source) != ("ci", "default"):
            yield f"{key}: {_flow(value)}  # {source}"
        elif isinstance(section, Budget) and (default := asdict(narrow())[key]):
            yield f"{key}:  # default, {default}"
        else:
            yield f"{key}:  # {source}"


def _flow(value: Any) -> str:
    shown = (
        value.model_dump(mode="json", exclude_defaults=True)
        if isinstance(value, BaseModel)
        else value
    )
    return json.dumps(shown)
