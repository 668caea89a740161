"""The tree that each role is given."""

from collections.abc import Iterable, Sequence

from policies.paths.diffs import Entry
from policies.paths.ignored import folders_of, is_git, lineage
from policies.paths.sets import PathSet
from policies.runs.roles import ROLES, Role, is_a_judge

# What agent programs load as settings, hooks or instructions, at any depth and in any case.
AGENT_FILES = PathSet(
    (
        *("AGENTS.md", "AGENTS.override.md", "AGENT.md", ".agents", ".codex", ".mcp.json"),
        *("CLAUDE.md", "CLAUDE.local.md", ".claude", ".claude.json", ".claude-plugin"),
        *("GEMINI.md", ".gemini", ".cursor", ".cursorrules", ".windsurfrules", ".clinerules"),
        *(".aider*", "opencode.json", "opencode.jsonc", ".opencode", ".goosehints", ".env"),
        *(".github/copilot-instructions.md", ".github/instructions"),
        *(".github/hooks", ".github/skills", ".github/agents", ".github/copilot"),
    )
)


def role_tree(
    role: Role, candidate: Sequence[Entry], trunk: Sequence[Entry], hidden: Sequence[str]
) -> list[Entry]:
    """Hidden files are absent, or the trunk's. The candidate's own are never given to anyone."""
    secret = PathSet(hidden)
    entries = without(secret, candidate)
    if ROLES[role].sees_hidden:
        restored = secret.inside(entry.path for entry in trunk)
        entries = overlay(entries, [entry for entry in trunk if entry.path in restored])
    if is_a_judge(role):
        # The trunk's go too: they can name a file or a script that the candidate has changed.
        entries = without(AGENT_FILES, entries)
    return [e for e in entries if _is_plain(e.path) or _can_be_checked_out(e.path)]


def telltales(trunk: Sequence[Entry], candidate: Sequence[Entry]) -> list[str]:
    """Paths of the trunk whose reader would have learnt something else from the candidate."""
    files = {entry.path for entry in trunk}
    directories = folders_of(files)
    theirs = {entry.path: entry for entry in candidate}
    found = {entry.path for entry in trunk if theirs.get(entry.path) != entry}
    for added in theirs.keys() - files:
        above = [part for part in lineage(added) if part in directories]
        # Python lists the root to start any script there. A search also lists what is below it.
        found.update(above[-1:] or (name for name in directories if "/" not in name))
    return sorted(found | {".git/HEAD"}) if found or len(theirs) != len(files) else []


def without(paths: PathSet, entries: Sequence[Entry]) -> list[Entry]:
    covered = paths.inside(entry.path for entry in entries)
    return [entry for entry in entries if entry.path not in covered]


def overlay(entries: Iterable[Entry], top: Sequence[Entry]) -> list[Entry]:
    """Whatever is in the way goes: a link where a directory must be could lead `top` astray."""
    if not top:
        return list(entries)
    files = {entry.path for entry in top}
    taken = {part for path in files for part in lineage(path)}
    kept = (e for e in entries if e.path not in taken and files.isdisjoint(lineage(e.path)))
    return [*kept, *top]


def _is_plain(path: str) -> bool:
    """Spares most paths the slow look."""
    odd = path[:1] in "./" or "/." in path or "//" in path or "~" in path or "\\" in path
    return not odd and path[-1] != "/" and path.isascii()


def _can_be_checked_out(path: str) -> bool:
    return not any(name in ("", ".", "..") or is_git(name) for name in path.split("/"))
