"""A policy with no agents, and what its checks say."""

RADIUS = "foureyes/blast-radius"
PROTECTED = "foureyes/protected-paths"
STACK = "foureyes/stack"
READY = "foureyes/ready"
MERGE = "foureyes:merge"
POLICY_FILE = ".github/foureyes.yml"
DECISION = "docs/decisions/007.md"

WAITING = ("action_required", "1 protected path needs approval")
APPROVED = ("success", "1 protected path is approved")
UNTOUCHED = ("success", "No protected path is changed")


def guarding(*approvers, count=1, **more):
    rule = {"paths": ["docs/decisions/"], "approvers": approvers or ["@acme/core"], "count": count}
    rule["approvers"] = list(rule["approvers"])
    return {"version": 1, "protected": [rule], "required_checks": [], **more}


def within(*patterns):
    return "Why.\n\n### Blast radius\n" + "\n".join(patterns)


def verdict(pull, name=PROTECTED):
    check = pull.check(name)
    return check.conclusion, check.title


def said(pull, name=PROTECTED):
    return pull.check(name).summary


def annotated(pull, name=PROTECTED):
    return [note["path"] for note in pull.check(name).annotations]
