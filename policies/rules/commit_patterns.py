"""GitHub's rules for the messages and addresses of commits."""

from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

from policies.rules.branch_rules import CommitPattern


def breaks(rule: CommitPattern, text: str) -> bool:
    """Only where it surely does. GitHub does not say whether it keeps a last line break."""
    text = text.encode(errors="replace").decode().rstrip("\n")
    return all(_fits(rule, one) == rule.negate for one in (text, f"{text}\n"))


def _fits(rule: CommitPattern, text: str) -> bool | None:
    if rule.operator == "regex":
        validator = _compiled(rule.pattern)
        return validator.isinstance_python(text) if validator else None
    pattern = rule.pattern
    if rule.subject != "message":
        pattern, text = pattern.lower(), text.lower()
    return {
        "starts_with": text.startswith(pattern),
        "ends_with": text.endswith(pattern),
        "contains": pattern in text,
    }.get(rule.operator)


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> SchemaValidator | None:
    """With Rust's engine, which like GitHub's RE2 never backtracks."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError:
        return None
