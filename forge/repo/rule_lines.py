"""GitHub's rules and bypass lists, as lines for people. The same rules give the same lines."""

import json
from collections.abc import Iterable

from forge.parsers import Json
from policies.evidence.controls import Ruleset

CLASSIC = "Branch protection"
_ROLES = {2: "maintain", 4: "write", 5: "admin"}
# Classic protection's lists of people. Like a bypass list, they are for admins to see.
_ALLOWANCES = {
    "bypass_pull_request_allowances": "without a pull request",
    "dismissal_restrictions": "may dismiss reviews",
}


def ruleset_lines(ruleset: Json, rules: Iterable[Json]) -> Ruleset:
    lines = sorted(_line(rule["type"], rule.get("parameters") or {}) for rule in rules)
    return Ruleset(
        id=ruleset["id"], name=ruleset["name"], rules=tuple(lines), bypass=bypass_lines(ruleset)
    )


def bypass_lines(ruleset: Json) -> tuple[str, ...] | None:
    """None where GitHub leaves the list out."""
    actors = ruleset.get("bypass_actors")
    return None if actors is None else tuple(sorted(map(_actor, actors)))


def classic_lines(protection: Json, extras: Iterable[Json]) -> Ruleset:
    reviews = protection.get("required_pull_request_reviews") or {}
    bypass = _named(protection.get("restrictions"), "may push")
    for key, what in _ALLOWANCES.items():
        bypass += _named(reviews.get(key), what)
    if not (protection.get("enforce_admins") or {}).get("enabled"):
        bypass.append("role admin: always")
    lines = [
        _line(one["type"], one["parameters"]) for one in extras if any(one["parameters"].values())
    ]
    for kind, setting in protection.items():
        if isinstance(setting, dict) and setting.get("enabled", True) and kind != "enforce_admins":
            shown = {k: v for k, v in setting.items() if k not in ("enabled", *_ALLOWANCES)}
            lines.append(_line(kind, {} if kind == "restrictions" else shown))
    return Ruleset(name=CLASSIC, rules=tuple(sorted(lines)), bypass=tuple(sorted(bypass)))


def _line(kind: str, parameters: Json) -> str:
    shown = ", ".join(
        f"{key}={json.dumps(value, sort_keys=True, ensure_ascii=False)}"
        for key, value in sorted(parameters.items())
        if not key.endswith("url")
    )
    return f"{kind}: {shown}" if shown else kind


def _actor(actor: Json) -> str:
    kind, id = actor["actor_type"], actor.get("actor_id")
    who = f"{kind} {id}" if id else kind
    if kind == "RepositoryRole" and id in _ROLES:
        who = f"role {_ROLES[id]}"
    return f"{who}: {actor.get('bypass_mode') or 'always'}"


def _named(allowance: Json | None, what: str) -> list[str]:
    return [
        f"{kind} {one.get('login') or one.get('slug')}: {what}"
        for kind in ("user", "team", "app")
        for one in (allowance or {}).get(f"{kind}s") or ()
        if one
    ]
