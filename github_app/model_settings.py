"""The settings that say where models are served. `foureyes try` reads these without the rest."""

import re
from typing import TYPE_CHECKING, Self

from pydantic import SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from github_app.setting_types import Cloud, Fields, ModelAddress, RequestFields, reveal

if TYPE_CHECKING:
    from sandbox.gateway import Providers

PREFIX = "FOUREYES_"
_VERTEX = "https://REGION-aiplatform.googleapis.com/v1/projects/PROJECT/locations/REGION"
CLOUD_ADDRESSES = {
    ("anthropic", "bedrock"): "https://bedrock-mantle.REGION.api.aws/anthropic",
    ("anthropic", "vertex"): _VERTEX,
    ("anthropic", "azure"): "https://RESOURCE.services.ai.azure.com/anthropic",
    ("openai", "bedrock"): "https://bedrock-mantle.REGION.api.aws/openai/v1",
    ("openai", "vertex"): f"{_VERTEX}/publishers/openai/v1",
    ("openai", "azure"): "https://RESOURCE.openai.azure.com/openai/v1",
}
_VERTEX_PATH = re.compile(r"/projects/[^/]+/locations/[^/]+$")


class ModelSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        enable_decoding=False,
        extra="ignore",
        hide_input_in_errors=True,
    )

    anthropic_api_key: SecretStr | None = None
    anthropic_base_url: ModelAddress | None = None
    anthropic_cloud: Cloud | None = None
    anthropic_fields: Fields = RequestFields()
    openai_api_key: SecretStr | None = None
    openai_base_url: ModelAddress | None = None
    openai_cloud: Cloud | None = None
    openai_fields: Fields = RequestFields()

    @model_validator(mode="after")
    def _clouds_have_addresses(self) -> Self:
        """With none, the cloud's token would go to the model's maker."""
        for (maker, cloud), example in CLOUD_ADDRESSES.items():
            url = getattr(self, f"{maker}_base_url")
            fits = url and (example != _VERTEX or _VERTEX_PATH.search(url.partition("?")[0]))
            if getattr(self, f"{maker}_cloud") == cloud and not fits:
                name = PREFIX + maker.upper()
                raise ValueError(f"{name}_CLOUD={cloud} needs {name}_BASE_URL, as in {example}")
        return self

    def providers(self) -> "Providers":
        # Most commands never need the gateway, which is slow to import.
        from sandbox.gateway.providers import ANTHROPIC_URL, OPENAI_URL, Provider, Providers
        from sandbox.gateway.wire.requests import FieldRules

        def provider(maker: str, usual_url: str) -> Provider | None:
            key, url, cloud, fields = (
                getattr(self, f"{maker}_{name}")
                for name in ("api_key", "base_url", "cloud", "fields")
            )
            key, rules = (reveal(key) or "").strip(), FieldRules(fields.allow, fields.force)
            return Provider(url or usual_url, key or None, cloud, rules) if key or url else None

        return Providers(provider("anthropic", ANTHROPIC_URL), provider("openai", OPENAI_URL))
