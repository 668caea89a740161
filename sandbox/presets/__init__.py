"""The agent programs that a policy can name."""

from collections.abc import Sequence

from sandbox.gateway.providers import Providers, not_set_up
from sandbox.presets import claude_code, codex, copilot_cli, mini_swe_agent, opencode
from sandbox.presets.preset import (
    DUMMY_KEY,
    GATEWAY,
    GATEWAY_PORT,
    PATH_WITHOUT_TREE,
    AgentRole,
    Launch,
    Model,
)

__all__ = [
    "GATEWAY_PORT",
    "PATH_WITHOUT_TREE",
    "PRESETS",
    "Launch",
    "Model",
    "dockerfile_lines",
    "gateway_env",
    "launch",
    "missing_provider",
]

PRESETS = {
    "claude-code": claude_code.PRESET,
    "codex": codex.PRESET,
    "copilot-cli": copilot_cli.PRESET,
    "mini-swe-agent": mini_swe_agent.PRESET,
    "opencode": opencode.PRESET,
}


def launch(agent: str, role: AgentRole, model: Model, tools: Sequence[str] | None = None) -> Launch:
    """`tools` replaces the role's own list, for a program that takes one."""
    start = PRESETS[agent].launch(role, model, tools)
    return Launch(("" if role == "builder" else PATH_WITHOUT_TREE) + start.command, start.env)


def gateway_env(model: str) -> dict[str, str]:
    """For a `command` agent: what points the providers' own SDKs at the gateway."""
    return {
        "ANTHROPIC_BASE_URL": GATEWAY,
        "ANTHROPIC_API_KEY": DUMMY_KEY,
        "OPENAI_BASE_URL": f"{GATEWAY}/v1",
        "OPENAI_API_KEY": DUMMY_KEY,
        "FOUREYES_MODEL": model,
    }


def missing_provider(agent: str, model: str, providers: Providers) -> str | None:
    api = PRESETS[agent].api(model)
    return None if providers.serving(api) else not_set_up(api)


def dockerfile_lines(agent: str) -> tuple[str, str]:
    """What installs an agent: a stage to put before the image's FROM, and lines to put after it."""
    preset = PRESETS[agent]
    link = f"ln -s /opt/{agent}/bin/{preset.program} /usr/local/bin/"
    if not preset.fetch.startswith("npm "):
        return "", f"RUN cd /opt && {preset.fetch} && {link}"
    # These are native programs that npm only delivers, so the image itself needs no Node.
    stage = f"FROM node:22-bookworm-slim AS {agent}\nWORKDIR /opt\nRUN {preset.fetch}"
    return stage, f"COPY --from={agent} /opt/{agent} /opt/{agent}\nRUN {link}"
