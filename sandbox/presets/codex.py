"""Codex, by OpenAI."""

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

PACKAGE = "@openai/codex@0.177.4"
# Codex has no list of tools, only switches. These leave its shell, patch and image tools. Its
# own sandbox cannot start without privileges, so ours is what keeps a planner from writing.
CONFIG = f"""\
model_provider = "foureyes"
web_search = "disabled"
check_for_update_on_startup = false
analytics.enabled = false
agents.enabled = false
allow_login_shell = false  # /etc/profile would replace the image's PATH

[features]
apps = false
goals = false
image_generation = false
plugins = false
fast_mode = false

[model_providers.foureyes]
name = "foureyes"
base_url = "{GATEWAY}/v1"
env_key = "FOUREYES_GATEWAY_KEY"
wire_api = "responses"
stream_max_retries = 2
stream_idle_timeout_ms = {LONGEST_SILENCE_SECONDS * 1000}
"""
SERVER = f"""
[mcp_servers.foureyes]
url = "{TOOLBOX}"
required = true
default_tools_approval_mode = "approve"
omit_tools_from = ["deferred"]  # or the model would have to search for them
tool_timeout_sec = {LONGEST_CALL_SECONDS}
"""


def launch(role: AgentRole, model: Model, tools: Sequence[str] | None) -> Launch:
    arguments = ["codex", "exec", f"--model={model.name}", "--color=never", "--ephemeral"]
    arguments += ["--skip-git-repo-check"]
    if model.effort:
        arguments += [f'--config=model_reasoning_effort="{model.effort}"']
    if model.context:
        arguments += [f"--config=model_context_window={model.context}"]
    config = CONFIG
    if role == "judge":
        # The patch tool has no switch, but Codex refuses every patch in this mode.
        arguments += ["--disable=shell_tool", "--disable=view_image", "--sandbox=read-only"]
        config = 'approval_policy = "never"\n' + config + SERVER
    else:
        arguments += ["--dangerously-bypass-approvals-and-sandbox"]
    if role != "builder":
        arguments += ["--ignore-rules", "--disable=hooks"]
        config = "project_doc_max_bytes = 0\n" + config
    command = (
        'export CODEX_HOME="$HOME/.codex" && mkdir -p "$CODEX_HOME" && '
        f'printf %s {shlex.quote(config)} >"$CODEX_HOME/config.toml" && '
        + with_prompt(role, shlex.join([*arguments, "-"]))
    )
    return Launch(command, {"FOUREYES_GATEWAY_KEY": DUMMY_KEY})


PRESET = Preset(
    program="codex",
    package=PACKAGE,
    fetch=(
        f"npm install --prefix . --ignore-scripts {PACKAGE}"
        " && mv node_modules/@openai/codex-linux-*/vendor/* codex"
    ),
    api=lambda model: "responses",
    launch=launch,
    prints_steps=True,
)
