"""mini-swe-agent. Its one tool, in both roles, is the shell."""

import shlex
from collections.abc import Sequence

from policies.usage import Api
from sandbox.presets.preset import DUMMY_KEY, GATEWAY, AgentRole, Launch, Preset, with_prompt

PACKAGE = "mini-swe-agent==2.4.6"
LONGEST_COMMAND_SECONDS = 3600  # the run's own minutes are the limit
# In place of its own, which tells even a Verifier to edit, and leaves a script in the tree.
TEMPLATE = """\
{{task}}

Work with the bash tool: each reply must call it. Every command runs in a new shell.
When all is done, run this command alone: echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT
"""
# `mini` takes its task only as an argument, so this hands it over inside its own process.
START = (
    "import sys; from minisweagent.run.mini import app; "
    "app([*sys.argv[1:], '--task', sys.stdin.read()])"
)
FIND_PYTHON = (
    'mini=$(command -v mini) || { echo "mini: not found" >&2; exit 127; }; '
    'python=$(PATH="$(dirname "$(readlink -f "$mini")"):$PATH"; command -v python3); '
)


def api(model: str) -> Api:
    return "messages" if model.startswith("claude") else "chat"


def launch(role: AgentRole, model: str, tools: Sequence[str] | None) -> Launch:
    provider = "anthropic" if api(model) == "messages" else "openai"
    settings = [
        "mini.yaml",
        f"agent.instance_template={TEMPLATE}",
        f"environment.timeout={LONGEST_COMMAND_SECONDS}",
    ]
    # -I keeps the tree's modules, and any PYTHONPATH that leads to them, out of the agent.
    arguments = ["-I", "-X", "utf8", "-c", START, f"--model={provider}/{model}"]
    arguments += ["--agent-class=default", "--cost-limit=0", "--output=/tmp/trajectory.json"]
    arguments += [f"--config={setting}" for setting in settings]
    env = {
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",
        "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "2",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        "MSWEA_SILENT_STARTUP": "1",
        "ANTHROPIC_API_BASE": GATEWAY,
        "ANTHROPIC_API_KEY": DUMMY_KEY,
        "OPENAI_API_BASE": f"{GATEWAY}/v1",
        "OPENAI_API_KEY": DUMMY_KEY,
    }
    return Launch(FIND_PYTHON + with_prompt(role, f'"$python" {shlex.join(arguments)}'), env)


PRESET = Preset(
    program="mini",
    package=PACKAGE,
    fetch=f"python3 -m venv mini-swe-agent && mini-swe-agent/bin/pip install {PACKAGE}",
    api=api,
    launch=launch,
)
