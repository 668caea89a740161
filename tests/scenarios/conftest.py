import subprocess
import sys

import pytest


@pytest.fixture
def auditor(stage, tmp_path):
    """Gives a way to run `foureyes` in a clone: with the store, or with only the public key."""

    def arrive(r):
        clone = r.clone(tmp_path / "clone")
        outside = {k: v for k, v in stage.env.items() if not k.startswith("FOUREYES_")}
        outside["XDG_DATA_HOME"] = str(tmp_path)

        def foureyes(*arguments, store=False):
            command = [sys.executable, "-m", "github_app", *arguments]
            env = stage.env if store else outside
            return subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True)

        (clone / "key.pub").write_text(foureyes("audit", "key", store=True).stdout)
        foureyes.clone = clone
        return foureyes

    return arrive
