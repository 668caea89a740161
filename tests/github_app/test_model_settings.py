import os

import pytest

from github_app.settings import SettingsError, load_settings
from sandbox.gateway import Provider, Providers
from sandbox.gateway.wire.requests import FieldRules

VERTEX = "https://aiplatform.googleapis.com/v1/projects/p/locations/global"


@pytest.fixture
def providers(monkeypatch, tmp_path):
    def read(**given):
        monkeypatch.chdir(tmp_path)
        for name in [name for name in os.environ if name.startswith("FOUREYES_")]:
            monkeypatch.delenv(name)
        for name, value in {"DATA_DIR": str(tmp_path), **given}.items():
            monkeypatch.setenv(f"FOUREYES_{name}", value)
        return load_settings().providers()

    return read


def test_a_provider_exists_only_once_the_operator_names_it(providers):
    found = providers(ANTHROPIC_API_KEY=" key\n", OPENAI_API_KEY=" ")

    assert found == Providers(anthropic=Provider("https://api.anthropic.com", "key"))


def test_a_cloud_as_people_write_it(providers):
    found = providers(
        ANTHROPIC_CLOUD=" Vertex",
        ANTHROPIC_BASE_URL=f"{VERTEX}/ ",
        OPENAI_CLOUD="AZURE",
        OPENAI_BASE_URL="https://r.openai.azure.com/openai/v1/?api-version=preview",
        OPENAI_FIELDS="{allow: [top_k], force: {user: foureyes}}",
    )

    assert found.anthropic == Provider(VERTEX, cloud="vertex")
    assert found.openai.url("responses").endswith("/openai/v1/responses?api-version=preview")
    assert found.openai.fields == FieldRules(("top_k",), {"user": "foureyes"})


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"OPENAI_CLOUD": "aws"}, "FOUREYES_OPENAI_CLOUD: .*'bedrock', 'vertex' or 'azure'"),
        (
            {"OPENAI_CLOUD": "azure", "OPENAI_API_KEY": "k"},
            "^FOUREYES_OPENAI_CLOUD=azure needs FOUREYES_OPENAI_BASE_URL, as in https://RESOURCE",
        ),
        (
            {
                "ANTHROPIC_CLOUD": "vertex",
                "ANTHROPIC_BASE_URL": "https://aiplatform.googleapis.com",
            },
            "projects/PROJECT/locations/REGION",
        ),
        ({"OPENAI_FIELDS": "{alow: [top_k]}"}, "FOUREYES_OPENAI_FIELDS at alow"),
        ({"OPENAI_FIELDS": "{allow: [tools of type mcp]}"}, "FOUREYES_OPENAI_FIELDS at allow.0"),
    ],
)
def test_a_mistake_names_its_setting(providers, given, said):
    with pytest.raises(SettingsError, match=said):
        providers(**given)
