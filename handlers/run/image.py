"""The image that a policy names, or builds from the trunk."""

import hashlib
from collections.abc import Callable

from docker.utils.build import PatternMatcher

from forge.git_process import encode
from forge.objects import Objects
from handlers.repository import Repository
from handlers.run.scratch_repository import contents
from policies.config import Policy
from policies.paths.diffs import EXECUTABLE, FILE, Entry
from policies.runs.image_inputs import copied
from policies.runs.role_trees import role_tree
from sandbox.containers import Sandbox
from sandbox.errors import Unfit
from sandbox.images import Image

BUILT = "foureyes-built"


def image_identity(repo: Repository, trunk: str, policy: Policy) -> str:
    """Changes when the policy names another image, or what its Dockerfile copies changes."""
    if policy.dockerfile:
        return _name(_context(repo.git, trunk, policy.dockerfile, policy))
    return policy.image or ""


def resolve_image(
    sandbox: Sandbox, git: Objects, trunk: str, policy: Policy, poll: Callable[[], None]
) -> Image:
    if policy.image:
        return sandbox.images.pull(policy.image, poll)
    if not policy.dockerfile:
        raise Unfit("The policy names no image to run in. Add `image` or `dockerfile` to it.")
    context = _context(git, trunk, policy.dockerfile, policy)
    if not context:
        raise Unfit(f"The policy's `dockerfile`, {policy.dockerfile}, is not a file on the trunk.")
    files = contents(git, context)
    return sandbox.images.build(_name(context), policy.dockerfile, files, sandbox.labels, poll)


def _context(git: Objects, trunk: str, path: str, policy: Policy) -> list[Entry]:
    dockerfile = git.entry(trunk, path)
    if dockerfile is None or dockerfile.mode not in (FILE, EXECUTABLE):
        return []
    # Builders can read all of the image, so hidden files stay out of it.
    entries = role_tree("builder", git.entries(trunk), [], policy.hidden)
    inputs = copied(git.blob(dockerfile.blob).decode("utf-8-sig", "replace"), entries)
    if inputs:
        rules = git.read(trunk, f"{path}.dockerignore") or git.read(trunk, ".dockerignore") or b""
        lines = [line.strip() for line in rules.decode("utf-8-sig", "replace").splitlines()]
        unwanted = PatternMatcher([line for line in lines if line and not line.startswith("#")])
        inputs = [entry for entry in inputs if not unwanted.matches(entry.path)]  # type: ignore[arg-type]
    return [dockerfile, *(entry for entry in inputs if entry != dockerfile)]


def _name(context: list[Entry]) -> str:
    listing = "".join(f"{entry.mode} {entry.blob} {entry.path}\0" for entry in context)
    return f"{BUILT}:{hashlib.sha256(encode(listing)).hexdigest()[:32]}"
