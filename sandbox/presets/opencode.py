"""OpenCode."""

import json
import re
import shlex
from collections.abc import Sequence
from typing import Any

from sandbox.gateway.wire.usage import Api
from sandbox.presets.preset import (
    DUMMY_KEY,
    GATEWAY,
    LONGEST_CALL_SECONDS,
    LONGEST_RESULT_BYTES,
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

PACKAGE = "opencode-ai@1.19.5"
# Under the makers' own names it knows their models' limits.
PROVIDERS: dict[Api, tuple[str, str]] = {
    "messages": ("anthropic", "@ai-sdk/anthropic"),
    "responses": ("openai", "@ai-sdk/openai"),
    "chat": ("foureyes", "@ai-sdk/openai-compatible"),
}
# `edit` covers `write` and `apply_patch`. `external_directory` is no tool, but the way out of the
# folder in which it starts.
READING = ("bash", "read", "glob", "grep", "external_directory")
ALLOWED = {"builder": (*READING, "edit"), "planner": READING, "judge": ("foureyes_*",)}
REPEATING = "doom_loop"  # if this is denied, three calls that are alike end the run
SERVER = {"type": "remote", "url": TOOLBOX, "oauth": False, "timeout": LONGEST_CALL_SECONDS * 1000}
# These two would try to download ripgrep.
NO_SEARCH = shlex.quote(json.dumps({"glob": "deny", "grep": "deny"}))
SWITCHES = (
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    # For a Builder too: it would write into the tree's .opencode, and wait there for npm.
    "OPENCODE_DISABLE_PROJECT_CONFIG",
)


def launch(role: AgentRole, model: Model, tools: Sequence[str] | None) -> Launch:
    api, name = makers_api(model.name), makers_name(model.name)
    provider, library = PROVIDERS[api]
    if "gemini" in name:
        provider = (
            "google"  # under any other name it drops the thought signatures that Gemini needs
        )
    options = {"baseURL": f"{GATEWAY}/v1", "apiKey": DUMMY_KEY}
    patience = {"timeout": False, "headerTimeout": False, "chunkTimeout": False}
    models = {name: _model_settings(api, model)}
    config: dict[str, Any] = {
        "enabled_providers": [provider],
        "provider": {provider: {"npm": library, "options": options | patience, "models": models}},
        # The last rule that matches counts.
        "permission": {"*": "deny"} | dict.fromkeys((*ALLOWED[role], REPEATING), "allow"),
        "share": "disabled",
        "snapshot": False,
        "formatter": False,
        "lsp": False,
    }
    if role == "builder":
        config["instructions"] = ["/repo/AGENTS.md", "/repo/CLAUDE.md"]
    if role == "judge":
        config["mcp"] = {"foureyes": SERVER}
        config["tool_output"] = dict.fromkeys(("max_lines", "max_bytes"), LONGEST_RESULT_BYTES)
    # Without a title it asks the model for one.
    arguments = ["opencode", "run", "--pure", f"--model={provider}/{name}", f"--title={role}"]
    if model.effort:
        arguments += [f"--variant={model.effort}"]
    command = f"command -v rg >/dev/null || export OPENCODE_PERMISSION={NO_SEARCH}; " + with_prompt(
        role, shlex.join(arguments)
    )
    # It would expand {env:…} and {file:…} in a model's name.
    content = re.sub(r"\{(?=env:|file:)", r"\\u007b", json.dumps(config))
    return Launch(command, dict.fromkeys(SWITCHES, "true") | {"OPENCODE_CONFIG_CONTENT": content})


def _model_settings(api: Api, model: Model) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if model.effort:
        # A variant that it does not know for the model is ignored, so this adds one.
        option = "effort" if api == "messages" else "reasoningEffort"
        settings["variants"] = {model.effort: {option: model.effort}}
    if model.context:
        reply = reply_room(model.context)
        settings["limit"] = {"context": model.context, "input": model.context, "output": reply}
    return settings


PRESET = Preset(
    program="opencode",
    package=PACKAGE,
    fetch=(
        f"npm install --prefix . --ignore-scripts {PACKAGE} && mkdir -p opencode/bin"
        " && mv node_modules/opencode-linux-*64/bin/opencode opencode/bin/"
    ),
    api=makers_api,
    launch=launch,
    prints_steps=True,
)
