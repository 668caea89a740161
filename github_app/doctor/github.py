"""The App as GitHub has it: permissions, installations and deliveries."""

from collections import Counter
from collections.abc import Iterator, Mapping

from github_app.doctor.finding import Finding, fault, good, warning
from github_app.manifest import load_manifest
from github_app.settings import SettingsError
from handlers.base_policy import from_github
from handlers.installations import serves
from handlers.repository import Repository
from handlers.services import Services
from ledger.work import Repo
from policies.config import POLICY_PATH
from policies.config.file import BasePolicy, policy_file
from policies.model.github import HookDelivery

RECENT_DELIVERIES = 50
LEVELS = {"read": 1, "write": 2, "admin": 3}
# GitHub leaves these out for an installation on a person's account.
ORGANISATIONS_ONLY = ("members",)
# The App itself only reads statuses.
ONLY_FOR_PINNING = "statuses (write)"


def findings(services: Services) -> Iterator[Finding]:
    app, manifest = services.github.identity(), load_manifest()
    yield good(f"Signed in as {app.slug}, owned by {app.owner}")
    where = "under Permissions & events on the App's settings page"
    if lacking := _lacking(manifest["default_permissions"], app.permissions):
        yield _for_lack_of(lacking, "The App lacks permissions", f"Add them {where}.")
    installations = services.github.installations()
    if not installations:
        address = f"{services.github.web_url}/apps/{app.slug}/installations/new"
        yield fault("The App is installed nowhere.", f"Install it at {address}.")
    asked = {k: v for k, v in app.permissions.items() if k not in ORGANISATIONS_ONLY}
    for installation in installations:
        account = installation.account
        if not serves(services, account):
            remedy = "To work there, add it to FOUREYES_ACCOUNTS."
            yield warning(f"{account} has installed the App, which ignores that account.", remedy)
        elif installation.suspended:
            yield fault(f"{account} has suspended the App.", "Unsuspend it in their settings.")
        elif lacking := _lacking(asked, installation.permissions):
            remedy = f"An owner of {account} must accept them, under Settings, GitHub Apps."
            yield _for_lack_of(lacking, f"{account} has not granted", remedy)
        else:
            yield good(f"Installed for {account}")
    if (name := services.operator.base_policy) and (base := base_policy(services)):
        yield _of_the_base(name, base)
    if not services.operator.public_url:
        yield good(f"No public URL, so it polls every {services.operator.sweep_seconds:g} s")
        return
    if unheard := sorted(set(manifest["default_events"]) - set(app.events)):
        # Without this one, a resolved conversation is found only by the next sweep.
        finding = warning if unheard == ["pull_request_review_thread"] else fault
        yield finding(
            f"GitHub does not send the App these events: {', '.join(unheard)}.",
            f"Subscribe to them {where}.",
        )
    yield deliveries(services.github.deliveries(limit=RECENT_DELIVERIES))


def repositories(services: Services, only: str | None) -> list[Repository]:
    """As GitHub lists them now, so that it works before the App has first run."""
    rows = _rows(services, only)
    if only and not rows:
        raise SettingsError(
            f"The App does not work on {only}. Check the name, and install it there."
        )
    found = [Repository(services, row) for row in rows]
    base = base_policy(services)
    for repo in found:
        repo.base = None if repo.is_the_base else base
    return found


def base_policy(services: Services) -> BasePolicy | None:
    name = services.operator.base_policy
    rows = _rows(services, name) if name else []
    return from_github(Repository(services, rows[0]) if rows else None)[0] if name else None


def _rows(services: Services, only: str | None) -> list[Repo]:
    return [
        Repo(id=it.id, installation=home.id, full_name=it.full_name, trunk=it.default_branch)
        for home in services.github.installations()
        if serves(services, home.account) and not home.suspended
        for it in services.github.repositories(home.id)
        if not it.archived and (only or it.full_name).lower() == it.full_name.lower()
    ]


def _of_the_base(name: str, base: BasePolicy) -> Finding:
    if base.policy:
        return good(f"The base policy in {name} has no mistakes")
    mistakes = policy_file(base.content).error
    remedy = f"Check FOUREYES_BASE_POLICY, install the App there, and merge {POLICY_PATH}."
    text = (
        f"The base policy in {name} {base.problem or 'has mistakes'}, so nothing merges elsewhere."
    )
    return fault(text, str(mistakes or remedy))


def deliveries(recent: list[HookDelivery]) -> Finding:
    """`recent` is newest first."""
    if not recent:
        remedy = "Check that the webhook is active on the App's settings page."
        return warning("GitHub has sent no webhook lately.", remedy)
    arrived = {delivery.guid for delivery in recent if delivery.ok}
    failed = Counter(d.status_code for d in recent if d.guid not in arrived)
    if not failed:
        return good(f"The last {len(recent)} webhooks arrived")
    [(status, _)] = failed.most_common(1)
    remedy = "Check that the App runs, and that GitHub reaches it at FOUREYES_PUBLIC_URL."
    if status == 401:
        remedy = "FOUREYES_WEBHOOK_SECRET differs from the secret on the App's settings page."
    how = status or "no answer"
    text = f"{failed.total()} of the last {len(recent)} webhooks failed, mostly with {how}."
    return warning(text, remedy) if recent[0].ok else fault(text, remedy)


def _for_lack_of(lacking: str, text: str, remedy: str) -> Finding:
    if lacking == ONLY_FOR_PINNING:
        return warning(f"{text}: {lacking}. Until then no ruleset can pin its checks.", remedy)
    return fault(f"{text}: {lacking}.", remedy)


def _lacking(wanted: Mapping[str, str], held: Mapping[str, str]) -> str:
    return ", ".join(
        f"{name} ({level})" if name in held or name != "statuses" else "statuses (read and write)"
        for name, level in wanted.items()
        if LEVELS.get(held.get(name, ""), 0) < LEVELS[level]
    )
