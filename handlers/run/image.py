"""The image that a policy names, or builds from the trunk."""

import hashlib
from collections.abc import Callable

from docker.utils.build import PatternMatcher

from forge.git_process import encode
from forge.objects import Objects
from handlers.repository import Repository
from handlers.run.scratch_repository import contents
from policies.config import Policy
from policies.config.operator import Grant
from policies.paths.diffs import EXECUTABLE, FILE, Entry
from policies.runs.image_inputs import copied, needs_buildkit
from policies.runs.role_trees import role_tree
from sandbox.buildkit import BuildKit
from sandbox.containers import Sandbox
from sandbox.errors import Unfit
from sandbox.images import Image

BUILT = "foureyes-built"


def image_identity(
    repo: Repository, trunk: str, policy: Policy, dependencies: str | None = None
) -> str:
    """Changes when the policy names another image, or what its Dockerfile copies changes."""
    if policy.dockerfile:
        return _name(_context(repo.git, trunk, policy, dependencies))
    return policy.image or ""


def image_inputs(git: Objects, trunk: str, policy: Policy, commit: str) -> list[Entry]:
    """The files of a commit that the trunk's Dockerfile copies."""
    return _context(git, trunk, policy, commit)[1:]


def resolve_image(
    sandbox: Sandbox,
    git: Objects,
    trunk: str,
    policy: Policy,
    poll: Callable[[], None],
    grant: Grant,
    dependencies: str | None = None,
) -> Image:
    if policy.image:
        return sandbox.images.pull(policy.image, poll)
    if not policy.dockerfile:
        raise Unfit("The policy names no image to run in. Add `image` or `dockerfile` to it.")
    context = _context(git, trunk, policy, dependencies)
    if not context:
        raise Unfit(f"The policy's `dockerfile`, {policy.dockerfile}, is not a file on the trunk.")
    name, secrets = _name(context), {key: grant.secrets[key] for key in grant.build_secrets}
    # A build runs what its inputs name, so only the trunk's own get a secret.
    if dependencies and context != _context(git, trunk, policy):
        secrets = {}
    # The image may hold what a secret fetched, which another repository must not find by its name.
    if secrets:
        name += "-" + hashlib.sha256(bytes(git.path)).hexdigest()[:16]
    buildkit = BuildKit(secrets) if needs_buildkit(_text(git, context[0])) else None
    files = contents(git, context)
    return sandbox.images.build(name, policy.dockerfile, files, sandbox.labels, poll, buildkit)


def _context(git: Objects, trunk: str, policy: Policy, commit: str | None = None) -> list[Entry]:
    """The Dockerfile, and then its inputs. Those alone may come from another commit."""
    path = policy.dockerfile
    dockerfile = git.entry(trunk, path) if path else None
    if dockerfile is None or dockerfile.mode not in (FILE, EXECUTABLE):
        return []
    # Builders can read all of the image, so hidden files stay out of it.
    entries = role_tree("builder", git.entries(commit or trunk), [], policy.hidden)
    inputs = copied(_text(git, dockerfile), entries)
    if inputs:
        rules = git.read(trunk, f"{path}.dockerignore") or git.read(trunk, ".dockerignore") or b""
        lines = [line.strip() for line in rules.decode("utf-8-sig", "replace").splitlines()]
        unwanted = PatternMatcher([line for line in lines if line and not line.startswith("#")])
        inputs = [entry for entry in inputs if not unwanted.matches(entry.path)]  # type: ignore[arg-type]
    return [dockerfile, *(entry for entry in inputs if entry.path != path)]


def _text(git: Objects, entry: Entry) -> str:
    return git.blob(entry.blob).decode("utf-8-sig", "replace")


def _name(context: list[Entry]) -> str:
    listing = "".join(f"{entry.mode} {entry.blob} {entry.path}\0" for entry in context)
    return f"{BUILT}:{hashlib.sha256(encode(listing)).hexdigest()[:32]}"
