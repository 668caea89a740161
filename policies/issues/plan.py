"""A plan: the decision record that a planner returns, and that a person approves."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from policies.issues.acceptance import MAX_CRITERIA
from policies.text.excerpts import byte_size, storable

# A person must be able to read all of it in one comment.
MAX_PLAN_BYTES = 32_000
MAX_SPLIT = 20
MAX_FAULTS = 20
MAX_TITLE_CHARACTERS = 200

Kind = Literal["prerequisite", "sub_issue", "child"]
Text = Annotated[str, BeforeValidator(lambda v: storable(v).strip() if isinstance(v, str) else v)]
Said = Annotated[Text, Field(min_length=1)]


class Part(BaseModel):
    # A misspelt key must not be dropped in silence: it may hold the abort rules.
    model_config = ConfigDict(frozen=True, extra="forbid")


class Evidence(Part):
    path: Text = ""
    command: Text = ""
    observation: Said


class Unknown(Part):
    question: Said
    abort: bool


class Oracle(Part):
    command: Said
    # From 126 up, the shell is saying that the command could not start or was killed.
    exit_code_today: int = Field(ge=0, le=125)


class Piece(Part):
    """An issue that the App opens once the plan is approved."""

    title: Annotated[Said, Field(max_length=MAX_TITLE_CHARACTERS)]
    task: Said
    write_targets: tuple[Said, ...]
    acceptance: Text = ""


class Child(Piece):
    contract: Text = ""
    # The title of an earlier child. By default it is stacked on the planned node.
    stacked_on: Text = ""


class Plan(Part):
    problem: Said
    approach: Text = ""
    evidence: tuple[Evidence, ...] = ()
    unknowns: tuple[Unknown, ...] = ()
    write_targets: tuple[Said, ...]
    oracle: Oracle
    criteria: Annotated[tuple[Said, ...], Field(max_length=MAX_CRITERIA)] = ()
    abort_rules: tuple[Said, ...] = ()
    contract: Text = ""
    prerequisites: tuple[Piece, ...] = ()
    sub_issues: tuple[Piece, ...] = ()
    children: tuple[Child, ...] = ()

    @property
    def pieces(self) -> tuple[tuple[Kind, Piece], ...]:
        """In the order in which they are opened."""
        kinds: dict[Kind, tuple[Piece, ...]] = {
            "prerequisite": self.prerequisites,
            "sub_issue": self.sub_issues,
            "child": self.children,
        }
        return tuple((kind, piece) for kind, pieces in kinds.items() for piece in pieces)

    @property
    def aborting_unknowns(self) -> tuple[Unknown, ...]:
        return tuple(unknown for unknown in self.unknowns if unknown.abort)

    @property
    def evidence_hash(self) -> str:
        items = [item.model_dump() for item in self.evidence]
        text = json.dumps(items, sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()


class PlanError(ValueError):
    """The report is no plan. The messages name keys, and quote no value."""

    def __init__(self, *messages: str) -> None:
        self.messages = messages[:MAX_FAULTS]
        super().__init__(*self.messages)


def read_plan(report: Mapping[str, Any]) -> Plan:
    """Raises PlanError."""
    if byte_size(json.dumps(report, ensure_ascii=False)) > MAX_PLAN_BYTES:
        raise PlanError(f"The plan is longer than {MAX_PLAN_BYTES:,} bytes; make it shorter.")
    said = {k: v for k, v in _without_nulls(report).items() if k not in ("outcome", "reason")}
    try:
        return Plan.model_validate(said)
    except ValidationError as error:
        raise PlanError(
            *(f"`{'.'.join(map(str, e['loc']))[:80]}`: {e['msg']}." for e in error.errors())
        ) from None


def _without_nulls(value: Any, depth: int = 3) -> Any:
    """Models write null for what they leave out."""
    if depth and isinstance(value, Mapping):
        return {k: _without_nulls(v, depth - 1) for k, v in value.items() if v is not None}
    if depth and isinstance(value, list):
        return [_without_nulls(item, depth - 1) for item in value]
    return value
