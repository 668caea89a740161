import pytest

from github_app.starter import starter
from github_app.starter.project import Tree
from policies.config import POLICY_PATH, load_policy


@pytest.fixture
def init(tmp_path):
    """Gives the policy that `init` writes among these files, and keeps its text."""

    def init(files, trunk="main"):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        made = starter(Tree(tmp_path, frozenset(files), trunk), agent=None, model=None, solo=False)
        init.text, init.carried = made.files[POLICY_PATH], made.carried
        return load_policy(init.text.encode())

    return init


@pytest.fixture
def start(tmp_path):
    def start(files, agent="codex"):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        made = starter(Tree(tmp_path, frozenset(files)), agent=agent, model=None, solo=False)
        return load_policy(made.files[POLICY_PATH].encode()), made.files

    return start
