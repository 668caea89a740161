"""The App's own identity in a cloud, found and refreshed by that cloud's library.

The libraries are slow to import, so each is loaded when it is first needed.
"""

import re
import threading
from functools import cache, cached_property, partial
from typing import Any, Literal

import httpx

from sandbox.gateway.wire.usage import Api

Cloud = Literal["bedrock", "vertex", "azure"]

BEDROCK_SERVICE = "bedrock-mantle"
BEDROCK_HOST = re.compile(rf"{BEDROCK_SERVICE}\.([a-z0-9-]+)\.")
GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
FOUNDRY_SCOPE = "https://ai.azure.com/.default"
AZURE_OPENAI_SCOPE = "https://cognitiveservices.azure.com/.default"
REMEDIES: dict[Cloud, str] = {
    "bedrock": "Give the App an AWS role, AWS_PROFILE or access keys, and AWS_REGION if the"
    " address names no region.",
    "vertex": "Give the App a Google service account, as by GOOGLE_APPLICATION_CREDENTIALS.",
    "azure": "Give the App a managed identity, or AZURE_TENANT_ID, AZURE_CLIENT_ID and a secret.",
}


class NoIdentity(Exception):
    """Says what to mend. It never quotes the library, whose words may hold a secret."""

    def __init__(self, cloud: Cloud, error: Exception) -> None:
        self.cause = f"the App has no usable identity ({type(error).__name__})."
        self.remedy = REMEDIES[cloud]
        super().__init__(f"{self.cause} {self.remedy}")


class Identity:
    """Shared by every run, so that a token is fetched once for as long as it lasts."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._lock = threading.Lock()

    def sign(self, request: httpx.Request, api: Api) -> list[str]:
        """Adds its headers, and gives the secrets in them. It may wait on the network."""
        try:
            with self._lock:
                if self._cloud == "bedrock":
                    return self._sign_for_aws(request)
                token = self._google_token() if self._cloud == "vertex" else self._azure_token(api)
        except Exception as error:  # Each library has many kinds, and lets others' through.
            raise NoIdentity(self._cloud, error) from None
        request.headers["authorization"] = f"Bearer {token}"
        return [token]

    def _sign_for_aws(self, request: httpx.Request) -> list[str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import NoCredentialsError, NoRegionError

        named = BEDROCK_HOST.search(request.url.host)
        region = named[1] if named else self._aws.get_config_variable("region")
        if not region:
            raise NoRegionError
        if (credentials := self._aws.get_credentials()) is None:
            raise NoCredentialsError
        keys = credentials.get_frozen_credentials()
        # A proxy may change `connection`, which would break the signature.
        headers = {name: text for name, text in request.headers.items() if name != "connection"}
        signed = AWSRequest(request.method, str(request.url), headers, request.content)
        SigV4Auth(keys, BEDROCK_SERVICE, region).add_auth(signed)
        request.headers.update(dict(signed.headers))
        signature = request.headers["authorization"].rpartition("=")[2]
        return [signature, keys.access_key, *filter(None, [keys.token])]

    def _google_token(self) -> str:
        from google.auth.transport.requests import Request

        if not self._google.valid:
            self._google.refresh(Request())
        return str(self._google.token)

    def _azure_token(self, api: Api) -> str:
        return str(self._azure(FOUNDRY_SCOPE if api == "messages" else AZURE_OPENAI_SCOPE)())

    @cached_property
    def _aws(self) -> Any:
        from botocore.session import Session

        # botocore itself reads only AWS_DEFAULT_REGION, and AWS's platforms set AWS_REGION.
        region = ("region", ["AWS_REGION", "AWS_DEFAULT_REGION"], None, None)
        return Session({"region": region})

    @cached_property
    def _google(self) -> Any:
        from google.auth import default

        return default(scopes=[GOOGLE_SCOPE])[0]

    @cached_property
    def _azure(self) -> Any:
        """For a scope, a function that keeps its token. A command-line login keeps none itself."""
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider

        return cache(partial(get_bearer_token_provider, DefaultAzureCredential()))
