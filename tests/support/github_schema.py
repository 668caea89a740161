"""GitHub's API description, as githubkit generates it, to check the simulator against."""

import json
import re
import typing
from functools import cache
from pathlib import Path

from githubkit import webhooks
from githubkit_schemas.v2026_03_10 import models, rest
from pydantic import TypeAdapter

from simulator.http.webhooks import PERMISSION_FOR

EVENTS = [*PERMISSION_FOR, "repository"]
NOT_REST = re.compile(
    r"/_sim/|^/graphql|^/login/|^/actions-results/|/settings/apps/new$|/installations/new$"
    r"|/info/refs$|/git-(upload|receive)-pack$"
)
# GitHub serves these older spellings, and redirects to the last, but no longer describes them.
ALIASES = [
    (r"^/api/v3/", "/"),
    (r"^/repositories/\d+", "/repos/o/r"),
    (r"/git/refs$", "/git/matching-refs/"),
    (r"/git/refs/", "/git/ref/"),
    (r"/contents$", "/contents/"),
    (r"/statuses/(\w+)$", r"/commits/\1/statuses"),
]
UNDESCRIBED_EVENTS = ("closed", "reopened", "merged", "base_ref_changed", "head_ref_force_pushed")
MAY_HOLD_SLASHES = ("ref", "path", "branch", "basehead", "tree_sha")


@cache
def operations():
    """The method, path pattern and reply model of each, the most specific first."""
    found = []
    for file in Path(rest.__file__).parent.glob("*.py"):
        for source in file.read_text().split("\n    def ")[1:]:
            source = source.partition("async def ")[0]
            if address := re.search(r"\n        (GET|POST|PUT|PATCH|DELETE) (/\S*)\n", source):
                model = re.search(r"response_model=(.*?),\n {8,12}(\)|error_)", source, re.DOTALL)
                found.append((*address.groups(), model and model[1]))
    found.sort(key=lambda operation: -len(re.sub(r"\{\w+\}", "", operation[1])))
    return [(method, _pattern(path), model) for method, path, model in found]


def _pattern(path):
    return re.sub(r"\{(\w+)\}", lambda m: ".*" if m[1] in MAY_HOLD_SLASHES else "[^/]+", path)


@cache
def _adapter(model):
    names = {name: getattr(typing, name, None) or getattr(models, name) for name in _names(model)}
    return TypeAdapter(eval(model, names))


def _names(model):
    return set(re.findall(r"\b[A-Z]\w+", model)) - {"None"}


def check_reply(method, path, status, content):
    if NOT_REST.search(path) or not 200 <= status < 300:
        return
    for old, new in ALIASES if method == "GET" else ALIASES[:2]:
        path = re.sub(old, new, path)
    models = [
        m for verb, pattern, m in operations() if verb == method and re.fullmatch(pattern, path)
    ]
    assert models, f"GitHub has no {method} {path}"
    is_described = status != 202 or "/deployments" not in path
    if re.search(r"/issues/\d+/(events|timeline)$", path):
        # Described by a list of kinds that leaves out some as common as `closed`.
        rows = [row for row in json.loads(content) if row["event"] not in UNDESCRIBED_EVENTS]
        _adapter("list[IssueEvent]").validate_python(
            [row for row in json.loads(content) if row["event"] in UNDESCRIBED_EVENTS]
        )
        content = json.dumps(rows).encode()
    if models[0] and is_described and content.startswith((b"{", b"[")):
        try:
            _adapter(models[0]).validate_python(json.loads(content))
        except ValueError as error:
            raise AssertionError(f"{method} {path}: {error}") from None


def check_webhook(event, action, body):
    try:
        webhooks.parse(event, body)
    except ValueError as error:
        raise AssertionError(f"{event}.{action}: {error}") from None
