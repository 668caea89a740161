"""One more Builder, on accepted code, for the documentation. It is no gate."""

from dataclasses import replace
from typing import Literal

from policies.landing.gates import unit_gate
from policies.landing.runs import house_rules, look_up
from policies.messages.judge_tasks import documenter_files
from policies.messages.node import demands
from policies.model.graph import Graph
from policies.model.node import Node
from policies.model.snapshot import Snapshot
from policies.paths.contracts import contract_violations
from policies.paths.rules import Radius, builder_violations
from policies.runs.answers import Answer
from policies.runs.requests import RunRequest, RunResult
from policies.runs.verdicts import MAX_DIFF_BYTES, read_stop
from policies.text.excerpts import start_of
from policies.work.combined import CombinedWork
from policies.work.trials import Subject

DOCUMENT = "document"
Documented = Literal["changed", "unchanged", "strayed", "unfinished"]


def with_documentation(s: Snapshot, git: Graph, work: CombinedWork) -> CombinedWork | Answer:
    """Its files join the last attempt's commit, unless they stray or the tests then fail."""
    node, document = work.node, work.node.policy.document
    if document is None or not work.joined:
        return work
    whole = Subject(node, None, work.onto, work.tip)

    def request() -> RunRequest:
        diff = start_of(git.patch(work.onto, work.tip), MAX_DIFF_BYTES)
        rules, asked = house_rules(s, git, node.policy), demands(node.demands)
        files = documenter_files(node.brief, document.paths, rules, diff, asked)
        return whole.request(s, git, role="documenter", files=files)

    answer = look_up(s, whole.run(DOCUMENT), request)
    if (result := answer.result) is None:
        return answer
    if not result.commit or documented(git, node, result) != "changed":
        return work
    tree = git.tree(result.commit)
    tip = git.scratch(tree, [work.onto], "Draft")
    unit = unit_gate(s, git, node, work.onto, tip)
    if unit.state in ("running", "waiting"):
        return Answer(note=unit.note, wanted=unit.wanted)
    *earlier, (last, _) = work.joined
    return replace(work, tip=tip, joined=(*earlier, (last, tree))) if unit.holds else work


def documented(git: Graph, node: Node, result: RunResult) -> Documented:
    if result.outcome != "finished" or result.exit_code or read_stop(result):
        return "unfinished"
    if not result.commit:
        return "unchanged"
    changes = git.changes(git.commit(result.commit).parents[0], result.commit)
    radius = Radius(node.policy.document.paths if node.policy.document else ())
    strays = builder_violations(node.policy, radius, changes)
    return "strayed" if strays or contract_violations(node.policy, changes, git.blob) else "changed"
