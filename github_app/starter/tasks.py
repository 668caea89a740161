"""What a task runner would run: make, just and tox."""

import configparser
import re
import shlex
from collections.abc import Iterator
from typing import Any

from github_app.starter.project import Tree, table
from github_app.starter.shell import Words, commands_in, without_variables

FILES = {"make": ("GNUmakefile", "Makefile", "makefile"), "just": ("justfile", "Justfile")}
MAX_TASKS = 50

_RULE = re.compile(r"^@?([\w.-]+)[^:=\n]*:(?!=)(.*)\n((?:[ \t]+.*\n|\n)*)", re.M)
_VARIABLE = re.compile(r"^(\w+)[ \t]*[:?]?=[ \t]*(.*)", re.M)


def expanded(tree: Tree, words: Words) -> list[Words]:
    """The commands of the tasks that this one names, or else itself."""
    program, *tasks = without_variables(words)[1] or ("",)
    files = tree.having(*FILES.get(program, ()))
    if not files or {"-C", "-f"} & set(tasks):
        return [words]
    text = tree.text(files[0]).replace("\\\n", " ") + "\n"
    known = {"MAKE": "make"} | dict(_VARIABLE.findall(text))
    text = re.sub(r"\$[({](\w+)[)}]", lambda use: known.get(use[1], use[0]), text)
    rules = {name: (needs, body) for name, needs, body in _RULE.findall(text) if body or needs}
    seen: set[str] = set()

    def run(task: str) -> Iterator[Words]:
        if task in seen or task not in rules or len(seen) >= MAX_TASKS:
            return
        seen.add(task)
        needs, body = rules[task]
        for need in needs.partition("#")[0].split():
            yield from run(need)
        for line in body.splitlines():
            for one in commands_in(line.strip().lstrip("@-")):
                yield from (
                    (c for name in one[1:] for c in run(name)) if one[0] == program else [one]
                )

    return [one for task in tasks for one in run(task)]


def tox_settings(tree: Tree) -> tuple[str, dict[str, list[str]]]:
    """The file, and for its ordinary environment the lines of each key."""
    in_pyproject = table(tree.toml("pyproject.toml"), "tool", "tox")
    for path, data in (("tox.toml", tree.toml("tox.toml")), ("pyproject.toml", in_pyproject)):
        if base := table(data, "env_run_base"):
            return path, {key: _lines(value) for key, value in base.items()}
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(tree.text("tox.ini"))
        section = dict(parser["testenv"])
    except (configparser.Error, KeyError):
        return "", {}
    return "tox.ini", {key: _lines(text.replace("\\\n", " ")) for key, text in section.items()}


def _lines(value: Any) -> list[str]:
    items = value if isinstance(value, list) else str(value).splitlines()
    lines = (
        shlex.join(word for word in item if isinstance(word, str))
        if isinstance(item, list)
        else str(item)
        for item in items
    )
    filled = (re.sub(r"\{posargs:?([^{}]*)\}", r"\1", line).strip() for line in lines)
    # A line that starts with `name:` is for some environments only.
    return [
        re.sub(r"\{[^{}]*\}", "$TOX", re.sub(r"^\{env_?python\}", "python", line))
        for line in filled
        if line and not re.match(r"[\w!,{}.-]+: ", line)
    ]
