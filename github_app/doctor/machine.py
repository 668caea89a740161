"""Docker and the model providers."""

from collections.abc import Iterator

import httpx

from github_app.doctor.finding import Finding, fault, good, warning
from github_app.settings import Settings
from sandbox.containers import Sandbox
from sandbox.errors import EngineDown
from sandbox.gateway import Provider, Providers
from sandbox.gateway.identities import Identity, NoIdentity
from sandbox.gateway.providers import variable_prefix
from sandbox.gateway.wire.usage import Api

ANSWER_SECONDS = 15
APIS: tuple[Api, ...] = ("messages", "chat")


def findings(settings: Settings, sandbox: Sandbox, providers: Providers) -> Iterator[Finding]:
    for api in APIS:
        if provider := providers.serving(api):
            identity = provider.identity
            yield _identity(identity, provider, api) if identity else _provider(provider, api)
    try:
        version = sandbox.engine.version()
    except EngineDown as error:
        yield warning(str(error), "Agents need Docker. Checks and merging work without it.")
        return
    yield good(f"Docker {version}, with {sandbox.engine.cpus} CPUs, can apply every limit")
    grants = settings.operator().grants.values()
    for name in sorted({name for grant in grants for name in grant.networks.values()}):
        if not sandbox.engine.has_network(name):
            remedy = f"Run `docker network create {name}`, or correct FOUREYES_GRANTS."
            yield fault(f"The granted network {name} does not exist.", remedy)


def _provider(provider: Provider, api: Api) -> Finding:
    """Lists the models, which needs the key and costs nothing."""
    prefix = variable_prefix(api)
    url = provider.url(api, "/models")
    try:
        reply = httpx.get(url, headers=provider.headers(api, {}), timeout=ANSWER_SECONDS)
    except httpx.HTTPError as error:
        text = f"{provider.host} does not answer ({type(error).__name__})."
        return fault(text, f"Check {prefix}_BASE_URL, and that this machine may reach it.")
    if reply.status_code == httpx.codes.UNAUTHORIZED:
        return fault(f"{provider.host} refuses the model key.", f"Correct {prefix}_API_KEY.")
    if not reply.is_success:
        text = f"{provider.host} answers {reply.status_code} when asked for its models."
        return warning(text, f"If agents fail, check {prefix}_BASE_URL and {prefix}_API_KEY.")
    return good(f"{provider.host} accepts the model key")


def _identity(identity: Identity, provider: Provider, api: Api) -> Finding:
    """A role that may call a model need not be allowed to list them, so nothing is sent."""
    try:
        identity.sign(httpx.Request("POST", provider.url(api)), api)
    except NoIdentity as error:
        return fault(f"For {provider.host}, {error.cause}", error.remedy)
    return good(f"The App has an identity for {provider.host}; `foureyes try` shows what it may do")
