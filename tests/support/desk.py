"""A person's clone, and the real `foureyes` program run inside it."""

import os
import subprocess
import sys

ENV = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}


class Desk:
    def __init__(self, root, files):
        self.root = root
        root.mkdir(exist_ok=True)
        self.git("init", "-q", "-b", "main")
        self.commit(files)

    def git(self, *arguments):
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *arguments]
        return subprocess.check_output(command, cwd=self.root, env=ENV, text=True)

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")

    def foureyes(self, *arguments, inside=".", typed=""):
        command = [sys.executable, "-m", "github_app", *arguments]
        return subprocess.run(
            command, cwd=self.root / inside, env=ENV, input=typed, capture_output=True, text=True
        )
