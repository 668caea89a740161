"""Carrying over the rules of Mergify and policy-bot."""

from github_app.starter.elsewhere.carried import Carried
from github_app.starter.elsewhere.mergify import from_mergify
from github_app.starter.elsewhere.policy_bot import from_policy_bot
from github_app.starter.project import Tree, UnreadableProject
from policies.text.yaml_document import YamlError, read_yaml
from policies.workflows.files import MAX_DEPTH, MAX_VALUES

__all__ = ["Carried", "carry_over"]

# Each tool reads the first of its files that exists.
_MERGIFY = (".mergify", ".mergify/config", ".github/mergify")
_TOOLS = (
    (tuple(f"{name}.{end}" for name in _MERGIFY for end in ("yml", "yaml")), from_mergify),
    ((".policy.yml",), from_policy_bot),
)


def carry_over(tree: Tree) -> Carried:
    carried = Carried(tree.trunk)
    for places, read in _TOOLS:
        if path := next((one for one in places if one in tree.paths), None):
            try:
                data = read_yaml(tree.text(path), max_values=MAX_VALUES, max_depth=MAX_DEPTH).data
            except YamlError as error:
                cause = ValueError(f"line {error.line}: the file {error.message}")
                raise UnreadableProject(path, cause) from None
            if not isinstance(data, dict | None):
                raise UnreadableProject(path, ValueError("it holds no keys"))
            carried.files.append(path)
            read(data or {}, carried)
    return carried
