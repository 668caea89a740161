"""`foureyes try`, run as a user runs it."""

import json
import os
import signal
import subprocess
import sys
import tarfile

import pytest

from tests.support.agent_images import agent_image, source_distribution
from tests.support.model_server import KEY, Call, ModelServer, commands
from tests.support.plans import record
from tests.support.stores import until

ISSUE = "# Greet people\n\nWrite the greeting.\n\n### Blast radius\nsrc/\n"
POLICY = {
    "version": 1,
    "image": "foureyes-demo",
    "builder": {"command": "echo Hello > src/greeting.txt"},
    "verifier": "none",
    "tests": {"unit": "grep Hello src/greeting.txt"},
}
CODEX = {"agent": "codex", "model": "gpt-5.5"}


class User:
    def __init__(self, home):
        self.home = home
        self.repo = home / "my project"
        self.repo.mkdir()
        (home / "tmp").mkdir()
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("FOUREYES_")}
        self.env["TMPDIR"] = str(home / "tmp")
        self.write_issue(ISSUE)

    def git(self, *arguments):
        identity = ["-c", "user.name=U", "-c", "user.email=u@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=self.repo, check=True)

    def write(self, path, text):
        (self.repo / path).parent.mkdir(parents=True, exist_ok=True)
        (self.repo / path).write_text(text)

    def write_issue(self, text):
        (self.home / "issue.md").write_text(text)

    def write_policy(self, **changes):
        self.write(".github/foureyes.yml", json.dumps(POLICY | changes))

    def commit(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", "The project")

    def files(self):
        paths = (path for path in self.repo.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}

    def start(self, *options):
        command = [sys.executable, "-m", "github_app", "try", "--repo", self.repo, *options]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*command, "--issue", "issue.md"], cwd=self.home, env=self.env, text=True, **pipes
        )

    def tries(self, *options):
        process = self.start(*options)
        out, err = process.communicate()
        print(err, out)
        assert "Traceback" not in err
        assert list((self.home / "tmp").iterdir()) == []
        return process.returncode, out, err


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


@pytest.fixture
def small(user):
    user.write("src/greeting.txt", "\n")
    user.commit()
    user.write_policy()
    return user


def test_codex_changes_a_third_party_project(user):
    with tarfile.open(source_distribution("inflection", "0.5.1")) as archive:
        archive.extractall(user.home, filter="data")
    user.repo = user.home / "inflection-0.5.1"
    user.commit()
    # As `init` leaves them: written, and not committed.
    user.write(".github/foureyes.Dockerfile", f"FROM {agent_image('codex')}\n")
    user.write_policy(
        image=None,
        dockerfile=".github/foureyes.Dockerfile",
        builder=CODEX,
        verifier=CODEX,
        tests={"unit": "python -m pytest -q"},
    )
    user.write_issue(
        "\ufeff# The plural of goose\r\n\r\nIt is geese.\r\n\r\n### Blast radius\r\ninflection/\r\n"
        "### Acceptance\r\n"
        "python -c \"import inflection; assert inflection.pluralize('goose') == 'geese'\"\r\n"
    )
    add = "echo \"_irregular('{}', '{}')\" >> inflection/__init__.py".format
    first = commands(add("goose", "geese"), add("mouse", "mouses"))
    second = commands(
        "git checkout -q .", "sed -i /mouses/d inflection/__init__.py", add("goose", "geese")
    )
    verifier = commands(Call("answer", {"outcome": "approve", "reason": "Fine."}))

    def script(asked):
        if "You are the Verifier" in asked.text:
            return verifier(asked)
        return (second if "FAILED test_inflection.py" in asked.text else first)(asked)

    with ModelServer(script) as server:
        theirs = {
            "FOUREYES_PRICES": "'{gpt-5.5: {input: 1000, output: 5000}}'",
            "FOUREYES_DATA_DIR": user.home / "real-data",
            "FOUREYES_DATABASE_URL": f"sqlite:///{user.home}/real.db",
            "FOUREYES_PRIVATE_KEY": "their-real-key",
        }
        settings = "".join(f"{name}={value}\n" for name, value in (server.env | theirs).items())
        (user.home / ".env").write_text(settings)
        user.write(".env", settings)
        user.env["FOUREYES_DATABASE_URL"] = theirs["FOUREYES_DATABASE_URL"]
        before = user.files()
        code, out, err = user.tries()

    assert code == 0
    assert "uncommitted .github/foureyes.yml, .github/foureyes.Dockerfile" in err
    assert "#1 attempt 1: Tests failed" in err
    assert "#1 attempt 2: Verifier finished, 240 tokens" in err
    assert [line for line in out.splitlines() if line.startswith("+")] == [
        "+++ b/inflection/__init__.py",
        "+_irregular('goose', 'geese')",
    ]
    for check in ("blast-radius", "protected-paths", "unit-tests", "verifier"):
        assert f"ok    foureyes/{check}: " in out
    assert "The Verifier said: Fine." in out
    assert "Cost: 1,080 tokens (builder 840, verifier 240), $1.80." in out
    assert KEY not in out + err
    assert user.files() == before
    assert not list(user.home.glob("real*"))


def test_work_that_is_not_accepted_is_shown_without_the_users_loose_files(small):
    small.write(".env", "not for agents")
    stray = r"(ls -A; printf '\033[2J') > listing.txt"
    small.write_policy(builder={"command": stray}, budget={"attempts": 1})

    code, out, _ = small.tries()

    assert code == 1
    assert "Attempt 1 made this, which was not accepted:" in out
    assert "+src\n+\\x1b[2J" in out
    assert ".env" not in out
    assert "Attempt 1 failed: listing.txt is outside the blast radius." in out
    assert out.endswith("no pull request would be opened. Mend the cause above, and try again.\n")


def test_the_diff_is_shown_where_nothing_is_pushed_before_release(small):
    small.write_policy(ci="before-push")

    code, out, _ = small.tries()

    assert code == 0
    assert out.count("diff --git a/src/greeting.txt") == 1


@pytest.mark.parametrize(("options", "exit_code"), [((), 1), (("--approve-plan",), 0)])
def test_an_issue_without_a_radius_is_built_only_once_its_plan_is_approved(
    small, options, exit_code
):
    oracle = {"command": POLICY["tests"]["unit"], "exit_code_today": 1}
    evidence = [{"path": "src/greeting.txt", "command": "cat", "observation": "It is empty"}]
    small.write("planner.json", json.dumps(record(oracle=oracle, evidence=evidence)))
    small.write("verifier.json", '{"outcome": "approve", "reason": "Fine."}')
    small.commit()
    small.write_policy(verifier={"command": "cp $FOUREYES_AGENT_ROLE.json /out/result.json"})
    small.write_issue("Greet people.")

    code, out, err = small.tries(*options)

    assert code == exit_code
    assert (out + err).count("It is empty") == 1
    assert ("+Hello" in out) == bool(options)


def test_a_rejected_key_ends_it_at_once(small):
    small.write_policy(image=agent_image("codex"), builder=CODEX)
    with ModelServer() as server:
        small.env |= server.env | {"FOUREYES_OPENAI_API_KEY": "sk-an-expired-key"}
        code, _, err = small.tries()

    assert code == 2
    assert "refused the operator's key (401). Check FOUREYES_OPENAI_API_KEY" in err
    assert "sk-an-expired-key" not in err


def test_stopping_it_leaves_no_container(small):
    def containers():
        listing = ["docker", "ps", "--all", "--quiet", f"--filter=label=foureyes.instance={ours}"]
        return subprocess.run(listing, capture_output=True, check=True).stdout

    small.write_policy(builder={"command": "sleep 600"})
    process = small.start()
    next(line for line in process.stderr if "Builder started" in line)
    ours = next(small.home.glob("tmp/*/data/instance")).read_text()
    until(containers)

    # Not SIGINT, which is ignored wherever the tests were started in the background.
    process.send_signal(signal.SIGTERM)
    process.communicate()

    assert process.returncode == 130
    assert not containers()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda u: (u.home / "issue.md").unlink(), "Cannot read issue.md (No such file"),
        (lambda u: u.write_issue(" \n"), "issue.md is empty."),
        (lambda u: u.write_issue(ISSUE + "### Budget\nminutes: soon"), "issue.md has mistakes:"),
        (lambda u: (u.repo / ".github/foureyes.yml").unlink(), "Run `foureyes init`"),
        (lambda u: u.write_policy(imag="x"), ".github/foureyes.yml has mistakes:"),
        (lambda u: u.write_policy(builder=CODEX), "FOUREYES_OPENAI_API_KEY"),
        (lambda u: (u.repo / ".git").rename(u.home / "gone"), "is not in a git work tree"),
        (lambda u: u.git("switch", "-q", "--orphan", "new"), "has no commit yet"),
        (lambda u: u.env.update(DOCKER_HOST=f"unix://{u.home}/none"), "Docker does not answer"),
        (lambda u: u.env.update(FOUREYES_DAILY_TOKENS="lots"), "FOUREYES_DAILY_TOKENS"),
    ],
    ids=range(10),
)
def test_bad_input_is_explained(small, spoil, said):
    spoil(small)

    code, out, err = small.tries()

    assert (code, out) == (2, "")
    assert said in err
