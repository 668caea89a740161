"""Claude Code, by Anthropic."""

import json
import shlex
from collections.abc import Sequence

from sandbox.presets.preset import (
    DUMMY_KEY,
    GATEWAY,
    LONGEST_CALL_SECONDS,
    LONGEST_SILENCE_SECONDS,
    TOOLBOX,
    AgentRole,
    Launch,
    Model,
    Preset,
    with_prompt,
)

PACKAGE = "@anthropic-ai/claude-code@2.1.358"
TOOLS = {
    "builder": "Bash,Read,Edit,Write,Glob,Grep,NotebookEdit",
    "planner": "Bash,Read,Glob,Grep",
    "judge": "",
}
SERVER = {
    "type": "http",
    "url": TOOLBOX,
    "timeout": LONGEST_CALL_SECONDS * 1000,
    "alwaysLoad": True,
}
LONGEST_COMMAND_MILLISECONDS = 3_600_000  # the run's own minutes are the limit


def launch(role: AgentRole, model: Model, tools: Sequence[str] | None) -> Launch:
    allowed = TOOLS[role] if tools is None else ",".join(tools)
    arguments = ["claude", "--print", f"--model={model.name}", f"--tools={allowed}"]
    arguments += ["--dangerously-skip-permissions", "--strict-mcp-config"]
    arguments += ["--no-session-persistence"]
    if role != "builder":
        arguments += ["--setting-sources=user", "--disable-slash-commands"]
    if role == "planner":
        arguments += ["--safe-mode"]
    if role == "judge":
        arguments += [f"--mcp-config={json.dumps({'mcpServers': {'foureyes': SERVER}})}"]
    env = {
        "ANTHROPIC_BASE_URL": GATEWAY,
        "ANTHROPIC_API_KEY": DUMMY_KEY,
        "ANTHROPIC_DEFAULT_HAIKU_MODEL": model.name,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        "BASH_MAX_TIMEOUT_MS": str(LONGEST_COMMAND_MILLISECONDS),
        # Each of these alone ends the wait.
        "API_FORCE_IDLE_TIMEOUT": "0",
        "API_TIMEOUT_MS": str(2 * LONGEST_SILENCE_SECONDS * 1000),
        "CLAUDE_STREAM_IDLE_TIMEOUT_MS": str(LONGEST_SILENCE_SECONDS * 1000),
        "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS": str(LONGEST_SILENCE_SECONDS * 1000),
    }
    if model.effort:
        env["CLAUDE_CODE_EFFORT_LEVEL"] = model.effort
    if model.context:
        # The first is for a model that it does not know, the second for one that it does.
        env["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(model.context)
        env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = str(model.context)
    return Launch(with_prompt(role, shlex.join(arguments)), env)


PRESET = Preset(
    program="claude",
    package=PACKAGE,
    fetch=(
        f"npm install --prefix . --ignore-scripts {PACKAGE} && mkdir -p claude-code/bin"
        " && mv node_modules/@anthropic-ai/claude-code-linux-*64/claude claude-code/bin/"
    ),
    api=lambda model: "messages",
    launch=launch,
    prints_steps=False,
)
