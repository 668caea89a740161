import pytest

from policies.config.model import Agent
from sandbox.presets import PRESETS
from sandbox.presets.preset import makers_api, makers_name


def test_a_policy_can_name_exactly_the_presets():
    named, _ = Agent.model_json_schema()["properties"]["agent"]["anyOf"]

    assert set(named["enum"]) == set(PRESETS)


@pytest.mark.parametrize(
    ("model", "name", "api"),
    [
        ("claude-sonnet-4-6", "claude-sonnet-4-6", "messages"),
        ("us.anthropic.claude-opus-5", "claude-opus-5", "messages"),
        ("claude-sonnet-4-5@20250929", "claude-sonnet-4-5", "messages"),
        ("openai.gpt-5.5", "gpt-5.5", "responses"),
        ("o3", "o3", "responses"),
        ("gpt-oss:20b", "gpt-oss:20b", "chat"),
        ("qwen2.5-coder", "qwen2.5-coder", "chat"),
        ("anthropic/claude-opus-5", "anthropic/claude-opus-5", "chat"),  # as a router names it
    ],
)
def test_a_models_name_chooses_the_api(model, name, api):
    assert (makers_name(model), makers_api(model)) == (name, api)
