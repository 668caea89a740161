import os

import pytest
import typer
from typer.testing import CliRunner

from github_app.cli.doctor import command
from tests.support.containers import sandbox, scratch

__all__ = ["sandbox", "scratch"]


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.upper().startswith("FOUREYES_")]:
        monkeypatch.delenv(name)
    app = typer.Typer()
    app.command()(command)

    def run(env, *arguments):
        env = {"FOUREYES_DATA_DIR": str(tmp_path / "data")} | env
        return CliRunner().invoke(app, arguments, env=env, catch_exceptions=False)

    return run
