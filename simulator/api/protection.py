"""Branches, their rulesets and their classic protection."""

from urllib.parse import quote

from simulator.behaviour.rules import bypasses, classic_checks, rulesets_on
from simulator.http.messages import Reply
from simulator.http.routing import Call, field, found, route
from simulator.state.refusals import Json, Refusal
from simulator.views import repos as views
from simulator.views.accounts import ids, user

FREE_PLAN = "Upgrade to GitHub Pro or make this repository public to enable this feature."
RULESET_DEFAULTS: Json = {"target": "branch", "bypass_actors": [], "conditions": {}, "rules": []}
SWITCHES = ("enforce_admins", "required_linear_history", "required_signatures")
SWITCHES_TO_ALLOW = ("allow_force_pushes", "allow_deletions")
OTHER_SWITCHES = ("lock_branch", "required_conversation_resolution")
LEVELS_IN_EVENT = {
    "allow_deletions_enforcement_level": "allow_deletions",
    "allow_force_pushes_enforcement_level": "allow_force_pushes",
    "linear_history_requirement_enforcement_level": "required_linear_history",
    "lock_branch_enforcement_level": "lock_branch",
    "merge_queue_enforcement_level": "merge_queue",
    "pull_request_reviews_enforcement_level": "required_pull_request_reviews",
    "required_conversation_resolution_level": "required_conversation_resolution",
    "required_deployments_enforcement_level": "required_deployments",
    "required_status_checks_enforcement_level": "required_status_checks",
    "signature_requirement_enforcement_level": "required_signatures",
}
FLAGS_IN_EVENT = (
    "authorized_actors_only",
    "authorized_dismissal_actors_only",
    "ignore_approvals_from_contributors",
    "require_code_owner_review",
)


def _require_plan(call: Call) -> None:
    if call.repo.quirks.free_plan:
        raise Refusal(403, FREE_PLAN)


def _is_protected(call: Call, branch: str) -> bool:
    repo = call.repo
    return not repo.quirks.free_plan and bool(
        branch in repo.protections or rulesets_on(repo, branch)
    )


def _required_checks(protection: Json) -> Json:
    checks = classic_checks(protection)
    return {"contexts": [check["context"] for check in checks], "checks": checks}


def branch_view(call: Call, name: str) -> Json:
    repo = call.repo
    if not (sha := repo.tip(name)):
        raise Refusal(404, "Branch not found")
    url = f"{repo.url}/branches/{quote(name)}"
    classic = {} if repo.quirks.free_plan else repo.protections.get(name, {})
    level = "everyone" if classic.get("enforce_admins") else "non_admins"
    level = level if classic.get("required_status_checks") else "off"
    return {
        "name": name,
        "commit": views.commit(call.world, repo, repo.git.commit(sha)),
        "_links": {"self": url, "html": f"{repo.html_url}/tree/{quote(name)}"},
        "protected": _is_protected(call, name),
        # Without `administration`, this part of classic protection is all that can be seen.
        "protection": {
            "enabled": bool(classic),
            "required_status_checks": _required_checks(classic) | {"enforcement_level": level},
        },
        "protection_url": f"{url}/protection",
    }


@route("GET ~/branches/{*branch}/protection", "administration:read", "admin")
def get_protection(call: Call) -> Json:
    _require_plan(call)
    if (given := call.repo.protections.get(call.params["branch"])) is None:
        raise Refusal(404, "Branch not protected")
    url = call.world.url + call.request.path
    shown: Json = {"url": url}
    for name in SWITCHES + SWITCHES_TO_ALLOW + OTHER_SWITCHES:
        shown[name] = {"enabled": bool(given.get(name))}
        shown[name] |= {"url": f"{url}/{name}"} if name in SWITCHES else {}
    if checks := given.get("required_status_checks"):
        links = {"url": f"{url}/required_status_checks", "contexts_url": f"{url}/contexts"}
        strict = {"strict": bool(checks.get("strict"))}
        shown["required_status_checks"] = links | strict | _required_checks(given)
    if (reviews := given.get("required_pull_request_reviews")) is not None:
        flags = (
            "dismiss_stale_reviews",
            "require_code_owner_reviews",
            "require_last_push_approval",
        )
        shown["required_pull_request_reviews"] = {
            "url": f"{url}/required_pull_request_reviews",
            "required_approving_review_count": reviews.get("required_approving_review_count", 0),
            **{flag: bool(reviews.get(flag)) for flag in flags},
        }
        if allowed := reviews.get("bypass_pull_request_allowances"):
            users = [user(call.world.account(login)) for login in allowed.get("users", ())]
            lists: Json = {"users": users, "teams": [], "apps": []}
            shown["required_pull_request_reviews"]["bypass_pull_request_allowances"] = lists
    if only := given.get("restrictions"):
        lists = {f"{key}_url": f"{url}/restrictions/{key}" for key in ("users", "teams", "apps")}
        apps = [{"id": call.world.apps[slug].id, "slug": slug} for slug in only["apps"]]
        shown["restrictions"] = lists | {"url": f"{url}/restrictions", "apps": apps}
        shown["restrictions"] |= {"users": [], "teams": []}
    return shown


@route("PUT ~/_sim/branches/{*branch}/protection", "administration:write", "admin")
def set_what_rest_lacks(call: Call) -> None:
    protection = found(call.repo.protections.get(call.params["branch"]))
    protection["merge_queue"] = call.field("merge_queue", str, None)
    protection["required_deployments"] = call.field("required_deployments", list, [])
    _announce_protection(call, "edited", protection)


@route("PUT ~/branches/{*branch}/protection", "administration:write", "admin")
def set_protection(call: Call) -> Json:
    _require_plan(call)
    branch = call.params["branch"]
    found(call.repo.tip(branch))
    before = call.repo.protections.get(branch)
    kept = before or {"id": call.world.next_id(), "required_signatures": False}
    call.repo.protections[branch] = call.body | {k: kept[k] for k in ("id", "required_signatures")}
    _announce_protection(call, "edited" if before else "created", call.repo.protections[branch])
    return dict(get_protection(call))


@route("DELETE ~/branches/{*branch}/protection", "administration:write", "admin")
def remove_protection(call: Call) -> None:
    removed = found(call.repo.protections.pop(call.params["branch"], None))
    _announce_protection(call, "deleted", removed)


@route("POST ~/branches/{*branch}/protection/required_signatures", "administration:write", "admin")
def require_signatures(call: Call) -> Reply:
    protection = found(call.repo.protections.get(call.params["branch"]))
    protection["required_signatures"] = True
    _announce_protection(call, "edited", protection)
    return Reply(200, {"url": call.world.url + call.request.path, "enabled": True})


def _announce_protection(call: Call, action: str, given: Json) -> None:
    checks = given.get("required_status_checks") or {}
    reviews = given.get("required_pull_request_reviews") or {}
    level = "everyone" if given.get("enforce_admins") else "non_admins"
    rule = {
        "id": given["id"],
        "repository_id": call.repo.id,
        "name": call.params["branch"],
        **dict.fromkeys(("created_at", "updated_at"), call.world.now()),
        **{key: level if given.get(name) else "off" for key, name in LEVELS_IN_EVENT.items()},
        **dict.fromkeys(FLAGS_IN_EVENT, False),
        "admin_enforced": level == "everyone",
        "authorized_actor_names": [],
        "required_status_checks": _required_checks(given)["contexts"],
        "strict_required_status_checks_policy": bool(checks.get("strict")),
        "dismiss_stale_reviews_on_push": bool(reviews.get("dismiss_stale_reviews")),
        "required_approving_review_count": reviews.get("required_approving_review_count", 0),
    }
    call.announce("branch_protection_rule", action, rule=rule)


@route("GET ~/branches", "contents:read")
def list_branches(call: Call) -> Reply:
    def show(name: str) -> Json:
        commit = views.pointer(call.repo, call.commit(f"heads/{name}"))
        return {"name": name, "commit": commit, "protected": _is_protected(call, name)}

    return call.page(list(call.repo.branches), show)


@route("GET ~/branches/{*branch}", "contents:read")
def get_branch(call: Call) -> Json:
    return branch_view(call, call.params["branch"])


@route("GET ~/rules/branches/{*branch}")
def list_rules(call: Call) -> Reply:
    _require_plan(call)
    source = {"ruleset_source_type": "Repository", "ruleset_source": call.repo.full_name}
    rules = [
        rule | source | {"ruleset_id": ruleset["id"]}
        for ruleset in rulesets_on(call.repo, call.params["branch"])
        for rule in ruleset["rules"]
    ]
    return call.page(rules, dict)


def _save(call: Call, ruleset: Json) -> Json:
    _require_plan(call)
    field(ruleset, "name", str), field(ruleset, "enforcement", str)
    for rule in field(ruleset, "rules", list):
        if field(rule, "type", str) == "required_status_checks":
            field(field(rule, "parameters", dict), "required_status_checks", list)
    source = {"source_type": "Repository", "source": call.repo.full_name}
    ruleset = {"created_at": call.world.now()} | ruleset | {"updated_at": call.world.now()}
    action = "edited" if ruleset["id"] in call.repo.rulesets else "created"
    call.repo.rulesets[ruleset["id"]] = ruleset | source
    call.announce("repository_ruleset", action, repository_ruleset=ruleset | source)
    return ruleset | source


@route("POST ~/rulesets", "administration:write", "admin")
def create_ruleset(call: Call) -> Json:
    return _save(call, RULESET_DEFAULTS | call.body | ids("RRS", call.world.next_id()))


@route("PUT ~/rulesets/{#id}", "administration:write", "admin")
def update_ruleset(call: Call) -> Json:
    return _save(call, found(call.repo.rulesets.get(call.id)) | call.body | ids("RRS", call.id))


@route("DELETE ~/rulesets/{#id}", "administration:write", "admin")
def delete_ruleset(call: Call) -> None:
    removed = found(call.repo.rulesets.pop(call.id, None))
    call.announce("repository_ruleset", "deleted", repository_ruleset=removed)


@route("GET ~/rulesets")
def list_rulesets(call: Call) -> Reply:
    _require_plan(call)
    return call.page(
        list(call.repo.rulesets.values()),
        lambda one: {k: v for k, v in one.items() if k == "target" or k not in RULESET_DEFAULTS},
    )


@route("GET ~/rulesets/{#id}")
def get_ruleset(call: Call) -> Json:
    _require_plan(call)
    ruleset = found(call.repo.rulesets.get(call.id))
    # Only those who can edit a ruleset are shown who may bypass it.
    is_admin = call.token.grants("administration", "write") and call.has_role("admin")
    shown = {key: value for key, value in ruleset.items() if is_admin or key != "bypass_actors"}
    may_bypass = bypasses(call.repo, ruleset, call.token)
    return shown | {"current_user_can_bypass": "always" if may_bypass else "never"}
