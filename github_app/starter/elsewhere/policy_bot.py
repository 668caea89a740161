"""policy-bot's rules. Of several ways to be approved, one that is always open is kept."""

from collections.abc import Iterator
from typing import Any

from github_app.starter.elsewhere.carried import Carried
from github_app.starter.elsewhere.regexes import alternatives, as_paths
from policies.workflows.files import Fields, listed, mapping

_WRITERS = {"write", "triage", "read"}
# Each only lets more through there than here, or says whose review is requested.
_HARMLESS_OPTIONS = {"allow_author", "allow_contributor", "allow_non_author_contributor"}
_HARMLESS_OPTIONS |= {"ignore_update_merges", "ignore_commits_by", "request_review", "methods"}
_HELD_ANYWAY = {"invalidate_on_push", "ignore_edited_comments"}


def from_policy_bot(data: Fields, carried: Carried) -> None:
    if "remote" in data:
        remedy = "To share one policy, see FOUREYES_BASE_POLICY"
        carried.lose("remote", data["remote"], f"Those rules are in another repository. {remedy}")
    for key in sorted(data.keys() - {"remote", "path", "ref", "policy", "approval_rules"}):
        carried.lose("", key)
    policy = mapping(data.get("policy"))
    rules = {str(one.get("name")): one for one in map(mapping, listed(data.get("approval_rules")))}
    needed = list(dict.fromkeys(_needed({"and": policy.get("approval")}, rules, carried)))
    # With every rule skipped, policy-bot approves nothing. So each `if` then stops a merge too.
    conditions = {name: mapping(rules.get(name, {}).get("if")) for name in needed}
    for name in needed:
        if all(conditions.values()):
            carried.lose(
                name, {"if": conditions[name]}, "There, a change that fits no rule never merged"
            )
        if name in rules:
            _carry(name, rules[name], carried)
        else:
            carried.lose("policy", name, "No rule has that name")
    disapproval = mapping(policy.get("disapproval"))
    for key, predicate in mapping(disapproval.get("if")).items():
        carried.lose("disapproval", {key: predicate})
    if "requires" in disapproval:
        carried.lose("disapproval", "requires", "Here only a writer's request for changes blocks")


def _needed(node: Any, rules: dict[str, Fields], carried: Carried) -> Iterator[str]:
    """Rules that, all met, satisfy it."""
    if not isinstance(node, dict):
        yield str(node)
        return
    for key, written in node.items():
        choices = listed(written)
        rule_of = {one: rules.get(one, {}) for one in choices if isinstance(one, str)}
        always = [one for one, rule in rule_of.items() if rule and not rule.get("if")]
        if key == "or" and always:
            kept = max(always, key=lambda one: _count(rule_of[one]) > 0)
            for other in (one for one in choices if one != kept):
                carried.leave(
                    str(other), f"was another way than `{kept}`, which is now the only one"
                )
            choices = [kept]
        elif key == "or" and choices[1:]:
            carried.leave(
                "policy", "has an `or` with no rule that always applies. Here all must hold"
            )
        for choice in choices:
            yield from _needed(choice, rules, carried)


def _carry(name: str, rule: Fields, carried: Carried) -> None:
    requires, options = mapping(rule.get("requires")), mapping(rule.get("options"))
    count, conditions = _count(rule), mapping(requires.get("conditions"))
    if not (count or conditions):
        carried.leave(name, "needed no approval. See `auto_merge` and its `approvals: 0`")
        return
    paths = _paths(name, mapping(rule.get("if")), carried)
    if count:
        _approvers(name, requires, paths, carried)
    for key, given in conditions.items():
        checks = list(_checks(key, given))
        if not (checks and all(carried.require(one, paths) for one in checks)):
            carried.lose(name, {key: given})
    for key in sorted(options.keys() - _HELD_ANYWAY):
        is_strict = key == "methods" and mapping(options[key]).keys() & {
            "github_review_comment_patterns"
        }
        if key not in _HARMLESS_OPTIONS or is_strict:
            carried.lose(name, {key: options[key]})
        elif options[key] != "false":
            carried.leave(name, f"has the option `{key}`, which has no equal")


def _count(rule: Fields) -> int:
    count = str(mapping(rule.get("requires")).get("count", ""))
    return int(count) if count.isdecimal() else 0


def _paths(name: str, predicates: Fields, carried: Carried) -> list[str]:
    """Every change that the rule applied to touches one of these. Empty stands for all."""
    files = mapping(predicates.get("changed_files") or predicates.get("only_changed_files"))
    regexes = (one for regex in listed(files.get("paths")) for one in alternatives(str(regex)))
    found = {regex: as_paths(regex) for regex in regexes}
    for regex, (pattern, is_exact) in found.items():
        if not is_exact:
            carried.leave(name, f"has `{regex}`, which became the wider `{pattern}`")
    if predicates.keys() - {"changed_files"} or "ignore" in files:
        carried.leave(name, "has an `if` with no exact equal, so here it holds for more changes")
    return list(dict.fromkeys(pattern for pattern, _ in found.values()))


def _approvers(name: str, requires: Fields, paths: list[str], carried: Carried) -> None:
    count = int(requires["count"])
    named = [f"@{one}" for key in ("users", "teams") for one in listed(requires.get(key))]
    roles = set(map(str, listed(requires.get("permissions"))))
    any_writer = requires.get("write_collaborators") == "true" or bool(roles & _WRITERS)
    groups: Fields = {
        key: requires[key] for key in ("organizations", "permissions", "admins") if key in requires
    }
    if not any_writer and named and carried.protect(paths, named, count):
        if groups:
            carried.leave(name, f"also let {', '.join(groups)} approve. Here only those named can")
        return
    if paths and count > carried.approvals:
        carried.leave(
            name, f"asked for {count} approvals of some paths. Here all changes need them"
        )
    carried.approvals = max(carried.approvals, count)
    if not any_writer:
        who = groups or {"users and teams": named}
        carried.lose(name, who, "Here any writer may approve, unless `protected` names a team")


def _checks(key: str, given: Any) -> Iterator[dict[str, Any]]:
    fields = {"statuses": given} if key == "has_successful_status" else mapping(given)
    conclusions = set(map(str, listed(fields.get("conclusions")))) or {"success"}
    if (
        key in ("has_status", "has_successful_status", "has_workflow_result")
        and "success" in conclusions
    ):
        skips = {"allow_skipped": True} if {"skipped", "neutral"} <= conclusions else {}
        yield from ({"name": str(one), **skips} for one in listed(fields.get("statuses")))
        yield from ({"workflow": str(one), **skips} for one in listed(fields.get("workflows")))
