"""Copilot CLI, by GitHub. It runs offline on the operator's model, with no GitHub account."""

import json
import shlex
from collections.abc import Sequence

from sandbox.presets.preset import (
    DUMMY_KEY,
    GATEWAY,
    LONGEST_CALL_SECONDS,
    LONGEST_RESULT_BYTES,
    LONGEST_SILENCE_SECONDS,
    TOOLBOX,
    AgentRole,
    Launch,
    Model,
    Preset,
    makers_api,
    makers_name,
    reply_room,
    with_prompt,
)

PACKAGE = "@github/copilot@1.0.102"
# It offers `grep` or `rg`, and `create` and `edit` or `apply_patch`, by the model.
READING = "bash,read_bash,stop_bash,list_bash,view,glob,grep,rg"
TOOLS = {"builder": f"{READING},create,edit,apply_patch", "planner": READING, "judge": "foureyes"}
SERVER = {"type": "http", "url": TOOLBOX, "tools": ["*"], "timeout": LONGEST_CALL_SECONDS * 1000}


def launch(role: AgentRole, model: Model, tools: Sequence[str] | None) -> Launch:
    arguments = ["copilot", f"--available-tools={TOOLS[role]}", "--allow-all", "--no-ask-user"]
    arguments += ["--no-auto-update", "--no-color", "--disable-builtin-mcps"]
    if model.effort:
        arguments += [f"--reasoning-effort={model.effort}"]
    if role != "builder":
        arguments += ["--no-custom-instructions"]
    api = makers_api(model.name)
    env = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_MODEL": makers_name(model.name),
        "COPILOT_PROVIDER_TYPE": "anthropic" if api == "messages" else "openai",
        "COPILOT_PROVIDER_WIRE_API": "responses" if api == "responses" else "completions",
        "COPILOT_PROVIDER_BASE_URL": GATEWAY if api == "messages" else f"{GATEWAY}/v1",
        "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
        "COPILOT_NATIVE_HTTP_TIMEOUT_MS": str(2 * LONGEST_SILENCE_SECONDS * 1000),
    }
    if role == "judge":
        arguments += [f"--additional-mcp-config={json.dumps({'mcpServers': {'foureyes': SERVER}})}"]
        env["COPILOT_LARGE_OUTPUT_THRESHOLD_BYTES"] = str(LONGEST_RESULT_BYTES)
    if model.context:
        reply = reply_room(model.context)
        env["COPILOT_PROVIDER_MAX_PROMPT_TOKENS"] = str(model.context - reply)
        if api != "messages":  # there it will not start with less room than it asks Claude for
            env["COPILOT_PROVIDER_MAX_OUTPUT_TOKENS"] = str(reply)
    return Launch(with_prompt(role, shlex.join(arguments)), env)


PRESET = Preset(
    program="copilot",
    package=PACKAGE,
    fetch=(
        f"npm install --prefix . --ignore-scripts {PACKAGE} && mkdir -p copilot-cli/bin"
        " && mv node_modules/@github/copilot-linux-*64/copilot copilot-cli/bin/"
    ),
    api=makers_api,
    launch=launch,
    prints_steps=True,
)
