"""mini-swe-agent. Its one tool, in every role, is the shell."""

import shlex
from collections.abc import Sequence

from sandbox.gateway.wire.usage import Api
from sandbox.presets.preset import (
    DUMMY_KEY,
    GATEWAY,
    LONGEST_SILENCE_SECONDS,
    TOOLBOX,
    AgentRole,
    Launch,
    Model,
    Preset,
    with_prompt,
)

PACKAGE = "mini-swe-agent==2.4.6"
LONGEST_COMMAND_SECONDS = 3600  # the run's own minutes are the limit
# In place of its own, which tells even a planner to edit, and leaves a script in the tree.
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
JUDGE_TEMPLATE = f"""{TEMPLATE}
The bash tool is `shell`. To call another, send its name and a JSON object as the whole command:
answer {{"outcome": "...", "reason": "..."}}
probe {{"command": "..."}}
browser {{"action": "open", "target": "http://localhost:8000/"}}
"""
# Takes the place of its shell. Its own ends the work when a command prints the last word, as the
# candidate could.
JUDGE = f"""\
import http.client, json, re, urllib.parse
from minisweagent.environments.local import LocalEnvironment

class Toolbox(LocalEnvironment):
    def execute(self, action, *_, **__):
        line = action["command"].strip()
        self._check_finished({{"output": line.removeprefix("echo "), "returncode": 0}})
        call = {{"name": "shell", "arguments": {{"command": line, "seconds": 600}}}}
        try:
            if other := re.fullmatch(r"(answer|probe|browser) +'?(\\{{.*?)'?", line, re.S):
                call = {{"name": other[1], "arguments": json.loads(other[2], strict=False)}}
            to = urllib.parse.urlsplit("{TOOLBOX}")
            web = http.client.HTTPConnection(to.netloc)
            asked = {{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}}
            web.request("POST", to.path, json.dumps(asked))
            said = web.getresponse().read().decode().partition("data: ")[2]
            result = json.loads(said)["result"]
            output, code = result["content"][0]["text"], int(result["isError"])
        except ValueError as error:
            output, code = f"That is no JSON object of a fit size: {{error}}", 1
        return {{"output": output, "returncode": code, "exception_info": ""}}

"""
FIND_PYTHON = (
    'mini=$(command -v mini) || { echo "mini: not found" >&2; exit 127; }; '
    'python=$(PATH="$(dirname "$(readlink -f "$mini")"):$PATH"; command -v python3); '
)


def api(model: str) -> Api:
    return "messages" if model.startswith("claude") else "chat"


def launch(role: AgentRole, model: Model, tools: Sequence[str] | None) -> Launch:
    provider = "anthropic" if api(model.name) == "messages" else "openai"
    settings = ["mini.yaml", f"environment.timeout={LONGEST_COMMAND_SECONDS}"]
    settings.append(f"model.model_kwargs.timeout={LONGEST_SILENCE_SECONDS}")
    if model.effort:
        settings.append(f"model.model_kwargs.reasoning_effort={model.effort}")
    start, template = START, TEMPLATE
    if role == "judge":
        start, template = JUDGE + START, JUDGE_TEMPLATE
        settings.append("environment.environment_class=__main__.Toolbox")
    settings.append(f"agent.instance_template={template}")
    # -I keeps the tree's modules, and any PYTHONPATH that leads to them, out of the agent.
    arguments = ["-I", "-X", "utf8", "-c", start, f"--model={provider}/{model.name}"]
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
    prints_steps=False,
)
