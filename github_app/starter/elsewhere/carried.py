"""What another tool's rules come to here. Whatever is in doubt is made stricter, or is listed."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from github_app.starter.project import Remark
from policies.config import ProtectedRule, RequiredCheck

EVERYTHING = "**"


@dataclass
class Carried:
    trunk: str
    files: list[str] = field(default_factory=list)
    approvals: int = 1
    protected: list[dict[str, Any]] = field(default_factory=list)
    required_checks: list[dict[str, Any]] = field(default_factory=list)
    auto_merge: list[dict[str, Any]] = field(default_factory=list)
    branches: list[str] = field(default_factory=list)
    merge_method: str | None = None
    parallel: int | None = None
    # What stopped a merge there and does not here; and all else that has no equal.
    weaker: list[Remark] = field(default_factory=list)
    left_out: list[Remark] = field(default_factory=list)

    @property
    def names_tests(self) -> bool:
        """Whether some check that every change needs looks like the tests."""
        names = (
            str(one.get("name") or one.get("workflow"))
            for one in self.required_checks
            if "paths" not in one
        )
        return any(re.search(r"test|build|\bci\b", name, re.I) for name in names)

    def protect(self, paths: Sequence[str], approvers: Sequence[str], count: int = 1) -> bool:
        rule = {"paths": list(paths or [EVERYTHING]), "approvers": list(approvers), "count": count}
        return _add(self.protected, rule, ProtectedRule)

    def require(self, check: dict[str, Any], paths: Sequence[str] = ()) -> bool:
        is_narrow = paths and EVERYTHING not in paths
        return _add(
            self.required_checks,
            check | ({"paths": list(paths)} if is_narrow else {}),
            RequiredCheck,
        )

    def lose(self, rule: str, what: Any, remedy: str = "") -> None:
        _remark(self.weaker, self._in(rule), f"asks for {_shown(what)}", remedy)

    def leave(self, rule: str, text: str) -> None:
        _remark(self.left_out, self._in(rule), text, "")

    def _in(self, rule: str) -> str:
        return f"{self.files[-1]}: {rule}" if rule else self.files[-1]


def _add(found: list[dict[str, Any]], item: dict[str, Any], model: type[BaseModel]) -> bool:
    """False if the policy could not hold it."""
    try:
        model.model_validate(item)
    except ValidationError:
        return False
    found += [item] * (item not in found)
    return True


def _remark(found: list[Remark], about: str, text: str, remedy: str) -> None:
    remark = Remark(about, f"{text}. {remedy}" if remedy else text)
    found += [remark] * (remark not in found)


def _shown(what: Any) -> str:
    return f"`{what if isinstance(what, str) else json.dumps(what)}`"
