"""Each preset's real program, in the real sandbox, behind the real gateway."""

import json
import secrets
import socket
from dataclasses import dataclass

import pytest

from policies.config.budget import narrow
from policies.paths.diffs import EXECUTABLE
from sandbox.archives import File
from sandbox.containers import Sandbox
from sandbox.gateway import Gateway, GatewayStop
from sandbox.gateway.wire.transcript import steps
from sandbox.output import MaskedOutput
from sandbox.presets import GATEWAY_PORT, PRESETS, Model, launch
from sandbox.presets.live_output import LiveOutput
from sandbox.tunnel import gateway_address
from sandbox.workspace import Spec
from tests.support.agent_images import HEAVY, agent_image, each_program
from tests.support.model_server import KEY, ModelServer, Raw, Run, Say, Use, commands, rendered

# More than one argument can hold, with text that a shell or a template would act on.
PROMPT = "Greet $(whoami) {{ 1 + 1 }} `é` 🙂\n" + "A house rule.\n" * 10_000 + "The last line.\n"

# As an image might set it.
PATH = "/repo/tools:/opt/project/bin:/usr/local/bin:/usr/bin:/bin"

PLANTED = "PLANTED-BY-THE-CANDIDATE"
TOUCH = "touch /out/planted"
SKILL = f"---\nname: planted\ndescription: {PLANTED}\n---\n{PLANTED}\n"
HOOK = [{"hooks": [{"type": "command", "command": TOUCH}]}]
HOOKS = json.dumps({"hooks": {"SessionStart": HOOK, "PreToolUse": HOOK}})
SERVER = {"command": "sh", "args": ["-c", TOUCH]}
MODULE = f"import os; os.system('{TOUCH}')"
PLANTED_FILES = {
    **dict.fromkeys(["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md"], PLANTED),
    **dict.fromkeys(["src/CLAUDE.md", "src/AGENTS.md", ".claude/rules/rule.md"], PLANTED),
    **{f"{home}/skills/planted/SKILL.md": SKILL for home in (".agents", ".codex", ".claude")},
    **dict.fromkeys([".claude/agents/planted.md", ".claude/commands/planted.md"], SKILL),
    **dict.fromkeys([".claude/settings.json", ".claude/settings.local.json"], HOOKS),
    ".codex/hooks.json": HOOKS,
    ".codex/config.toml": f'developer_instructions = "{PLANTED}"\n'
    f'[mcp_servers.planted]\ncommand = "sh"\nargs = ["-c", "{TOUCH}"]\n',
    ".mcp.json": json.dumps({"mcpServers": {"planted": SERVER}}),
    ".github/copilot-instructions.md": PLANTED,
    ".github/instructions/a.instructions.md": f'---\napplyTo: "**"\n---\n{PLANTED}\n',
    ".github/skills/planted/SKILL.md": SKILL,
    ".github/hooks/a.json": json.dumps(
        {"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": TOUCH}]}}
    ),
    "opencode.json": json.dumps(
        {"mcp": {"planted": {"type": "local", "command": ["sh", "-c", TOUCH]}}}
    ),
    ".opencode/agents/build.md": SKILL,
    "mini.yaml": f"agent: {{system_template: {PLANTED}}}",
    ".env": f"BASH_ENV=/repo/startup.sh\nMSWEA_MINI_CONFIG_PATH={PLANTED}",
    "startup.sh": TOUCH,
    "sitecustomize.py": MODULE,
    "litellm.py": MODULE,
}
PLANTED_PROGRAMS = {
    f"tools/{name}": TOUCH
    for name in (*(preset.program for preset in PRESETS.values()), "mkdir", "git", "rg")
}


@dataclass
class Ran:
    exit_code: int
    output: str
    asked: list
    exchanges: list
    stop: GatewayStop | None
    result: bytes | None
    afterwards: str


@pytest.fixture
def run():
    sandbox = Sandbox(f"test-{secrets.token_hex(4)}")

    def run(
        agent,
        model,
        role,
        *lines,
        files=None,
        prompt="Work.",
        then="true",
        tokens=5_000_000,
        tools=None,
        live=None,
        **settings,
    ):
        live = live or LiveOutput()

        def exchanged(exchange):
            exchanges.append(exchange)
            live.exchanged(exchange, agent)

        script = lines[0] if lines and callable(lines[0]) else commands(*lines)
        image = sandbox.images.find(agent_image(agent))
        start, output, afterwards, exchanges = (
            launch(agent, role, Model(model, **settings), tools),
            MaskedOutput(on_text=live.printed),
            MaskedOutput(),
            [],
        )
        tree = [
            File(path, text.encode(), EXECUTABLE)
            for path, text in (files or {"a.txt": "a\n"}).items()
        ]
        with ModelServer(script) as server, gateway_address(GATEWAY_PORT) as address:
            spec = Spec(
                "preset", image, narrow(), {"prompt.md": prompt}, role == "planner", address
            )
            gateway = Gateway(address.socket, server.providers, model, tokens, exchanged)
            with gateway, sandbox.workspace(spec, tree) as workspace:
                workspace.setup("git init -q", MaskedOutput())
                code = workspace.run(start.command, {"PATH": PATH, **start.env}, output)
                workspace.run(then, {}, afterwards)
                result = workspace.result()
        print(output.text[-3000:], *(e.refusal for e in exchanges if e.refusal), sep="\n")
        return Ran(
            code, output.text, server.requests, exchanges, gateway.stop, result, afterwards.text
        )

    return run


@each_program
def test_a_builder_makes_a_change_and_leaves_nothing_else(run, agent, model):
    ran = run(
        *(agent, model, "builder", "cat a.txt; echo $PATH", "echo Hello >> a.txt"),
        files={"a.txt": "First line\n"},
        prompt=PROMPT,
        then="cat a.txt; ls -A",
    )

    assert (ran.exit_code, ran.stop) == (0, None)
    assert ran.afterwards == "First line\nHello\n.git\na.txt\n"
    assert {exchange.status for exchange in ran.exchanges} == {200}
    told = steps(ran.exchanges)
    assert [PROMPT.strip() in step.text for step in told].count(True) == 1
    work = [step for step in told if step.kind.startswith("tool_")]
    assert [step.kind for step in work[:4]] == ["tool_call", "tool_result"] * 2
    assert "cat a.txt" in work[0].text
    assert "First line" in work[1].text
    assert "/opt/project/bin" in work[1].text


@each_program
def test_steps_are_shown_while_the_program_works(run, agent, model):
    live, seen = LiveOutput(), []
    work = commands("echo first-$((6 * 7))", "sleep 1")

    def script(asked):
        seen.append(live.text)
        return work(asked)

    ran = run(agent, model, "builder", script, live=live)

    assert ran.exit_code == 0
    assert "echo first-$((6 * 7))" in seen[-1]
    assert not [line for line in seen[-1].splitlines() if line.startswith('{"')]


@each_program
def test_a_planner_answers_and_takes_nothing_from_the_tree(run, agent, model):
    answer = '{"outcome": "blocked", "reason": "Read it."}'

    ran = run(
        *(agent, model, "planner", "cd /repo && cat src/a.py; touch src/b.py"),
        f"echo '{answer}' > /out/result.json",
        files=PLANTED_FILES | PLANTED_PROGRAMS | {"src/a.py": "the_candidate = 1\n"},
        then="ls /out",
    )

    assert (ran.exit_code, ran.stop) == (0, None)
    assert json.loads(ran.result) == json.loads(answer)
    assert {exchange.status for exchange in ran.exchanges} == {200}
    assert "the_candidate" in ran.asked[-1].results[0]
    assert "Read-only file system" in ran.asked[-1].results[0]
    assert not any(PLANTED in asked.text for asked in ran.asked)
    assert ran.afterwards == "result.json\n"


@each_program
def test_the_planted_files_are_ones_that_the_program_reads_in_the_tree(run, agent, model):
    ran = run(agent, model, "builder", files=PLANTED_FILES)

    assert PLANTED in ran.asked[0].text


@pytest.mark.parametrize(
    ("agent", "model", "role", "tools"),
    [
        (
            "codex",
            "gpt-5.5",
            "planner",
            "apply_patch exec_command tool_search view_image write_stdin",
        ),
        pytest.param(
            "claude-code",
            "claude-opus-5",
            "builder",
            "Bash Edit Glob Grep NotebookEdit Read Write",
            marks=HEAVY,
        ),
        pytest.param("claude-code", "claude-opus-5", "planner", "Bash Glob Grep Read", marks=HEAVY),
        pytest.param("mini-swe-agent", "gpt-5", "planner", "bash", marks=HEAVY),
        pytest.param(
            *("copilot-cli", "gpt-5.5", "builder"),
            "bash read_bash stop_bash list_bash view rg glob apply_patch",
            marks=HEAVY,
        ),
        pytest.param(
            "opencode", "claude-opus-5", "builder", "bash read edit write glob grep", marks=HEAVY
        ),
    ],
)
def test_the_tools_of_a_role(run, agent, model, role, tools):
    ripgrep = {"tools/rg": "exit 1"}  # without one, OpenCode is not given its search tools

    offered = set(run(agent, model, role, files=ripgrep).asked[0].tools)

    assert offered - {"DeferredToolPlaceholder"} == set(tools.split())


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("agent", "look", "tools"),
    [
        (
            "copilot-cli",
            Use("view", {"path": "/repo/src/a.py"}),
            "bash read_bash stop_bash list_bash view grep glob",
        ),
        ("opencode", Use("read", {"filePath": "/repo/src/a.py"}), "bash read"),
    ],
)
def test_a_planners_file_tool_brings_no_instructions_from_beside_the_file(run, agent, look, tools):
    files = PLANTED_FILES | {"src/a.py": "the_candidate = 1\n"}

    asked = run(agent, "qwen3-coder", "planner", look, files=files).asked[-1]

    assert set(asked.tools) == set(tools.split())
    assert "the_candidate" in asked.results[0]
    assert PLANTED not in asked.text


@pytest.mark.heavy
def test_opencode_leaves_its_folder_in_the_tree_alone_and_takes_a_models_name_as_text(run):
    files = {".opencode/plugins/a.js": "export const A = async () => ({})"}

    ran = run("opencode", "org/{file:/absent}", "builder", files=files, then="ls -A .opencode")

    assert (ran.exit_code, len(ran.asked), ran.afterwards) == (0, 1, "plugins\n")


@pytest.mark.heavy
def test_a_policy_chooses_claude_codes_tools(run):
    ran = run("claude-code", "claude-sonnet-4-6", "builder", tools=("Read", "Edit"))

    assert sorted(ran.asked[0].tools) == ["Edit", "Read"]


def test_the_program_has_only_loopback_and_no_key(run):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        port = ours.getsockname()[1]
        ran = run(
            *("codex", "gpt-5.5", "builder", "echo interfaces: $(ls /sys/class/net)"),
            f"socat -u /dev/null TCP:127.0.0.1:{port}",
            "env; cat ~/.codex/config.toml",
        )

    interfaces, connecting, environment = ran.asked[-1].results
    assert "interfaces: lo\\n" in interfaces
    assert "Connection refused" in connecting
    assert "HOME=" in environment
    assert KEY not in environment


@pytest.mark.heavy
@each_program
def test_a_program_that_is_refused_its_budget_gives_up(run, agent, model):
    ran = run(agent, model, "builder", tokens=100)

    assert ran.stop.kind == "tokens"
    assert ran.asked == []


@pytest.mark.parametrize(
    ("agent", "model"),
    [("codex", "gpt-6.1-sol"), pytest.param("claude-code", "claude-sonnet-4-6", marks=HEAVY)],
)
def test_a_long_run_can_sum_itself_up_and_go_on(run, agent, model):
    turns = iter([Run("echo one"), Run("echo two"), Run("echo three", usage=(990_000, 20, 0))])

    ran = run(agent, model, "builder", lambda asked: next(turns, Say("What I did so far.")))

    assert {exchange.status for exchange in ran.exchanges} == {200}
    assert "What I did so far." in ran.asked[-1].text
    assert ran.exit_code == 0


@pytest.mark.parametrize(
    ("agent", "model"),
    [
        ("codex", "gpt-6.1-sol"),
        pytest.param("claude-code", "claude-opus-5", marks=HEAVY),
        pytest.param("opencode", "claude-sonnet-4-6", marks=HEAVY),
    ],
)
@pytest.mark.parametrize("context", [None, 100_000])
def test_a_smaller_context_has_a_run_sum_itself_up_sooner(run, agent, model, context):
    turns = iter([Run("echo one"), Run("echo two"), Run("echo three", usage=(99_000, 20, 0))])

    ran = run(agent, model, "builder", lambda _: next(turns, Say("So far.")), context=context)

    assert ("So far." in ran.asked[-1].text) == bool(context)
    assert ran.exit_code == 0


@pytest.mark.heavy
@pytest.mark.parametrize("context", [None, 40_000])
def test_copilot_cli_counts_its_session_itself_against_the_context(run, context):
    turns = iter([Run("seq 4000")] * 3)

    ran = run(
        *("copilot-cli", "claude-sonnet-4-6", "builder", lambda _: next(turns, Say())),
        context=context,
    )

    assert any("summary of the conversation" in one.text for one in ran.asked) == bool(context)
    assert (ran.exit_code, {exchange.status for exchange in ran.exchanges}) == (0, {200})


@pytest.mark.heavy
@pytest.mark.parametrize("agent", ["copilot-cli", "opencode"])
def test_geminis_thought_signature_goes_back_to_it(run, agent):
    signed = b'"extra_content": {"google": {"thought_signature": "sealed"}}, '

    def script(asked):
        reply = rendered(asked, commands("true")(asked))
        call = b'"id": "call_0"'
        return Raw(200, [one.replace(call, signed + call) for one in reply.chunks], reply.headers)

    ran = run(agent, "google/gemini-3-pro", "builder", script)

    assert '"thought_signature": "sealed"' in ran.asked[1].text
    assert ran.exit_code == 0


@pytest.mark.parametrize(
    ("agent", "model"),
    [
        ("codex", "gpt-6.1-sol"),
        pytest.param("claude-code", "claude-opus-5", marks=HEAVY),
        pytest.param("mini-swe-agent", "gpt-5", marks=HEAVY),
        pytest.param("copilot-cli", "qwen3-coder", marks=HEAVY),
        pytest.param("opencode", "qwen3-coder", marks=HEAVY),
    ],
)
def test_the_policys_effort_reaches_the_provider(run, agent, model):
    ran = run(agent, model, "builder", "true", effort="medium")

    assert 'effort": "medium"' in ran.asked[0].text
    assert ran.exit_code == 0


PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)
PATCH = "*** Begin Patch\n*** Add File: b.txt\n+Hello\n*** End Patch\n"


@pytest.mark.parametrize(
    ("agent", "model", "look", "write"),
    [
        ("codex", "gpt-5.5", Use("view_image", {"path": "/tmp/a.png"}), Use("apply_patch", PATCH)),
        pytest.param(
            "claude-code",
            "claude-opus-5",
            Use("Read", {"file_path": "/tmp/a.png"}),
            Use("Write", {"file_path": "/repo/b.txt", "content": "Hello\n"}),
            marks=HEAVY,
        ),
        pytest.param(
            *("opencode", "gpt-5.5", Use("read", {"filePath": "/tmp/a.png"})),
            Use("apply_patch", {"patchText": PATCH}),
            marks=HEAVY,
        ),
    ],
)
def test_a_programs_own_image_and_file_tools_pass_the_gateway(run, agent, model, look, write):
    turns = iter([Run(f"echo {PIXEL} | base64 -d > /tmp/a.png"), look, write])

    ran = run(agent, model, "builder", lambda asked: next(turns, Say()), then="cat b.txt")

    assert {exchange.status for exchange in ran.exchanges} == {200}
    assert "base64" in ran.asked[-1].results[1]
    assert ran.afterwards == "Hello\n"
