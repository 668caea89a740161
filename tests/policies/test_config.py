import json
import re
import textwrap
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from policies.config import Policy, PolicyError, RequiredCheck, UnitTest, load_policy
from policies.config.model import Verifier
from policies.config.schema import schema_text

ROOT = Path(__file__).parents[2]
BUILDER = "image: x\nbuilder: {agent: codex, model: m}\n"


def load(text):
    return load_policy(text.encode())


def mistakes(text):
    with pytest.raises(PolicyError) as raised:
        load_policy(text if isinstance(text, bytes) else text.encode())
    return raised.value.mistakes


def documented_policies():
    """Every YAML block that starts with a key of the policy's."""
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        for text in re.findall(r"^ *```ya?ml\n(.*?)^ *```", page.read_text(), re.S | re.M):
            first = re.search(r"^ *(\w+):", text, re.M)
            if first and first[1] in Policy.model_fields:
                yield pytest.param(text, id=f"{page.name}:{first[1]}")


@pytest.mark.parametrize("text", list(documented_policies()))
def test_documented_examples_load_and_fit_the_schema(text):
    text = textwrap.dedent(text)
    if not re.search(r"^(version|image|dockerfile):", text, re.M):
        text += "image: given-elsewhere\n"  # the example is only part of a policy
    assert load(text).version == 1
    jsonschema.validate(YAML(typ="safe").load(text), json.loads(schema_text()))


def test_the_reference_names_every_key():
    page = (ROOT / "docs/policy.md").read_text()
    schema = json.loads(schema_text())
    keys = {key for part in [schema, *schema["$defs"].values()] for key in part["properties"]}
    assert {key for key in keys if not re.search(rf"[`.]{key}[`.]", page)} == set()


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs/foureyes.schema.json").read_text())
    assert published == json.loads(schema_text()), "run python -m policies.config.schema"


@pytest.mark.parametrize("policy", [{"aprovals": {}}, {"ci": "never"}, {"approvals": {"count": 0}}])
def test_the_schema_refuses_mistakes(policy):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(policy, json.loads(schema_text()))


def test_short_forms_become_one_shape():
    policy = load(
        "tests: {unit: true, e2e: make e2e}\nrequired_checks: lint\nhidden: ./a//b/\n"
        "protected: {paths: /docs/, approvers: ['@Acme/QA', acme/qa, octocat]}\n"
    )
    assert policy.tests.unit == (UnitTest(command="true"),)
    assert policy.tests.e2e.command == "make e2e"
    assert policy.required_checks == (RequiredCheck(name="lint"),)
    assert policy.hidden == ("a/b/",)
    assert policy.protected[0].approvers == ("acme/qa", "octocat")


def test_no_checks_must_be_written_out():
    assert load("version: 1").required_checks is None
    assert load("required_checks:\n# - lint").required_checks is None
    assert load("required_checks: []").required_checks == ()


@pytest.mark.parametrize(
    ("line", "verifier"),
    [
        ("", Verifier(agent="codex", model="m")),
        ("verifier:", Verifier(agent="codex", model="m")),
        ("verifier: null", Verifier(agent="codex", model="m")),
        ("verifier: {model: 4.10}", Verifier(agent="codex", model="4.10")),
        ("verifier: {command: judge}", Verifier(command="judge")),
        ("verifier: none", None),
    ],
)
def test_only_none_turns_the_verifier_off(line, verifier):
    assert load(BUILDER + line).verifier == verifier


@pytest.mark.parametrize(
    ("text", "line", "key", "value", "says", "nearest"),
    [
        ("version: 1\nprotectd: x", 2, "protectd", "x", "not a known key", "protected"),
        (
            "protected:\n- paths: [a]\n  aprovers: b",
            *(3, "protected[0].aprovers", "b", "not a known key", "approvers"),
        ),
        ("tests:\nunit: x", 2, "unit", "x", "not a known key", "tests.unit"),
        ("budget:\n  minuts: 3", 2, "budget.minuts", "3", "not a known key", "minutes"),
        ("ci: on_approval", 1, "ci", "on_approval", "one of", "on-approval"),
        ("version: 2", 1, "version", "2", "must be `1`", None),
        ("approvals:\n  count: 0", 2, "approvals.count", "0", "at least 1", None),
        ("hidden:\n- a\n- ../b", 3, "hidden[1]", "../b", "leaves the repository", None),
        ("hidden: a/, b/", 1, "hidden", "a/, b/", "several paths", None),
        ("hidden:\n  a/\n  b/", 1, "hidden", "a/ b/", "several paths", None),
        ("hidden: [a]\nhidden: []", 2, "hidden", None, "given twice", None),
        ("protected: [{paths: [a]}]", 1, "protected[0].approvers", None, "missing", None),
        ("protected: [{paths: [], approvers: b}]", 1, "protected[0].paths", None, "one", None),
        ("protected: [{paths: a, approvers: b, count: 2}]", 1, "protected[0]", None, "only", None),
        ("image: x\nbuilder: {command: y}", 2, "verifier", None, "verifier: none", None),
        (BUILDER + "verifier: false", 3, "verifier", "false", "must be `none`", None),
        (BUILDER + "verifier: {agent: claude-code}", 3, "verifier", None, "needs `model`", None),
        (BUILDER + "dockerfile: D", 3, "dockerfile", None, "keep one", None),
        ("builder: {agent: codex, model: m}", 1, "builder", None, "add `image`", None),
        ("\nhidden: [*.md]", 2, "", "*.md", "quotes", None),
        ("approvals:\n  reviewers:\n  - @a", 3, "", "- @a", "quotes", None),
        ("hidden:\n- !a/b", 2, "", "!a/b", "quotes", None),
        ("tests:\n\tunit: x", 2, "", "unit: x", "not tabs", None),
        ("hidden: [a\nci: x\n", 1, "", "hidden: [a", "close each bracket", None),
        ("version: 1\n---\nci: automatic", 3, "", None, "second YAML document", None),
        ("```yaml\nversion: 1\n```", 1, "", "```yaml", "remove the ``` lines", None),
        ("version:\u00a01\nci: automatic", 1, "", None, "no-break space", None),
        ("# nothing", 1, "", None, "is empty", None),
        (b"version: 1\n# caf\xe9", 2, "", None, "UTF-8", None),
    ],
)
def test_a_mistake_says_where_what_and_the_remedy(text, line, key, value, says, nearest):
    (found,) = mistakes(text)
    assert (found.line, found.key, found.value, found.nearest) == (line, key, value, nearest)
    assert says in found.message


def test_all_mistakes_come_at_once():
    found = mistakes("ci: x\nbuilder: {agent: x}\nci: y\nbudget: {disk: z}\nimagee: 1")
    assert [m.key for m in found] == [
        "builder",
        "builder.agent",
        "ci",
        "ci",
        "budget.disk",
        "imagee",
    ]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        pytest.param("#" * (256 * 1024 + 1), "larger than 256 KB", id="size"),
        pytest.param(BOMB, "counting what aliases repeat", id="alias bomb"),
        pytest.param(f"a: &a {'x' * 50_000}\nb: [{'*a, ' * 999}]", "aliases", id="long alias"),
        pytest.param("a: &a [*a]", "alias that is not defined", id="cycle"),
        pytest.param("a: " + "[" * 100_000, "nested more than", id="depth"),
    ],
)
def test_limits(text, says):
    assert says in mistakes(text)[0].message


def test_layout_changes_neither_the_policy_nor_its_digest():
    clean = load("protected: [{paths: [a/], approvers: [x]}, {paths: [b/], approvers: [x]}]")
    typed = load(
        "\ufeff---\r\n# note\r\nversion: '1'\r\nprotected:\r\n- &r\r\n  approvers: '@X'\r\n"
        "  paths: ./a/\r\n- <<: *r\r\n  paths: b/\r\n...\r\n"
    )
    assert (typed, typed.digest) == (clean, clean.digest)
    assert load(BUILDER).digest != load(BUILDER + "verifier: none").digest


PIECES = [
    *(f"{key}: " for key in Policy.model_fields),
    *"[]{}\n\n,\"'|?-",
    "  ",
    "- ",
    "&a ",
    "*a ",
]
PIECES += ["<<: ", "x", "1", "paths: ", "agent: ", "minutes: ", "~", '"\\ud800"', '"\\U99999999"']


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_policy_or_printable_mistakes(text):
    try:
        assert len(load(text).digest) == 64
    except PolicyError as error:
        assert str(error).encode().startswith(b"line ")


@pytest.mark.parametrize("agent", ["agent: codex, model: m", "command: judge"])
def test_only_claude_code_takes_tools(agent):
    assert load(BUILDER + "verifier: {agent: claude-code, model: m, tools: Read}").verifier.tools
    with pytest.raises(PolicyError) as raised:
        load(BUILDER + f"verifier: {{{agent}, tools: [Read]}}")
    [mistake] = raised.value.mistakes
    assert (mistake.line, mistake.key) == (3, "verifier.tools")
    assert mistake.message == "works only with `agent: claude-code`; remove it"


@pytest.mark.parametrize(
    ("agent", "key", "said"),
    [
        ("command: x, effort: high", "effort", "works only with `agent`"),
        ("agent: mini-swe-agent, model: m, context: 200k", "context", "never sums up"),
        ("agent: codex, model: m, context: 200", "context", "write it as in 200k"),
    ],
)
def test_a_setting_that_a_program_cannot_take_is_a_mistake(agent, key, said):
    with pytest.raises(PolicyError) as raised:
        load(BUILDER + f"verifier: {{{agent}}}")
    [mistake] = raised.value.mistakes
    assert mistake.key == f"verifier.{key}" and said in mistake.message


def test_a_verifier_has_the_builders_effort_and_context_only_with_its_model():
    builder = "image: i\nbuilder: {agent: codex, model: m, effort: high, context: 200k}\n"
    same, other = load(builder).verifier, load(builder + "verifier: {model: other}").verifier
    assert (same.effort, same.context) == ("high", 200_000)
    assert (other.effort, other.context) == (None, None)


@pytest.mark.parametrize("escape", ["U00110000", "U99999999"])
def test_an_escape_past_the_last_character_is_a_mistake(escape):
    with pytest.raises(PolicyError, match="not valid YAML"):
        load_policy(f'setup: "\\{escape}"'.encode())
