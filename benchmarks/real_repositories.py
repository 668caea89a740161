"""What `init` writes for real repositories, under their own workflows and CODEOWNERS.

python -m benchmarks.real_repositories CLONE:WORKFLOW ...

WORKFLOW is the file that runs that repository's tests. The simulator starts the workflows as GitHub
would, and runs none of their steps: every job passes, but for that file's last when the tests are
to fail. Owners do not exist there, so an admin stands in for them.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from github_app.clone import Clone
from github_app.starter import starter
from github_app.starter.project import Tree
from github_app.trial.people import Rules
from github_app.trial.stage import Stage
from github_app.trial.try_inputs import make_copy
from policies.config import Policy
from tests.support.lines import MERGE, candidate_runs, why

SOURCES = {".py", ".go", ".rs", ".ts", ".js", ".java", ".rb", ".cs", ".swift"}
BROKEN = "\nbroken\n"


def upload(stage, path):
    clone = Clone(path)
    trunk, paths = clone.trunk().removeprefix("origin/"), clone.files()
    tree = Tree(path, frozenset(paths), trunk)
    copy = make_copy(clone, Policy(), stage.directory / path.name)
    with stage.people.unsettled():
        r = stage.people.create_empty_repo()
        r.git(copy.path, "push", r.clone_url, f"{copy.commit}:refs/heads/{trunk}")
        r.configure(default_branch=trunk)
        r.protect(Rules(approvals=1, code_owners=True))
        r.commit(starter(tree, agent=None, model=None, solo=False).files)
    return r, tree


def source_file(tree):
    """The largest in the commonest language, other than a test."""
    code = [Path(one) for one in tree.paths if Path(one).suffix in SOURCES and "test" not in one]
    [(suffix, _)] = Counter(one.suffix for one in code).most_common(1)
    own = (one for one in code if one.suffix == suffix)
    return str(max(own, key=lambda one: (tree.root / one).stat().st_size))


def ask(pull):
    with pull.repo.unsettled():
        pull.approve(by="admin")
        pull.label(MERGE)


def play(stage, path, workflow):
    r, tree = upload(stage, path)
    source = source_file(tree)

    def passes(job):
        last = [one for one in job.run.jobs.values() if not one.may_fail][-1]
        is_the_test = job.run.path.endswith(f"/{workflow}") and job.name == last.name
        return not (is_the_test and job.read(source).endswith(BROKEN))

    r.sim.ci.rule = passes
    red = r.open_pull({source: tree.text(source) + BROKEN})
    ask(red)
    green = r.open_pull({source: tree.text(source) + "\n"})
    docs = r.open_pull({"README.md": tree.text("README.md") + "\nMore.\n"})
    ask(docs)
    ask(green)
    faults = {
        "red tests landed": red.merged,
        "red tests were not the reason": f"not passed: `.github/workflows/{workflow}`"
        not in why(red),
        f"docs did not land: {why(docs)}": not docs.merged,
        f"code did not land: {why(green)}": not green.merged,
        "the line tested no candidate": green.merged and not candidate_runs(r),
    }
    found = [" ".join(text.split()) for text, is_so in faults.items() if is_so]
    started = [
        len({run.path for run in r.sim.ci.runs if run.branch == p.branch}) for p in (docs, green)
    ]
    print(
        f"{path.name}: {'; '.join(found) or 'ok'} (workflows for docs, for code: {started})",
        flush=True,
    )
    r.api("DELETE", "")
    return not found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", metavar="CLONE:WORKFLOW")
    given = [one.rpartition(":") for one in parser.parse_args().clones]
    with tempfile.TemporaryDirectory() as directory, Stage(Path(directory) / "stage") as stage:
        stage.skips_pauses = True
        good = sum(play(stage, Path(path).resolve(), workflow) for path, _, workflow in given)
        assert not stage.errors(), stage.errors()[0]
    print(f"{good} of {len(given)} with no edit")


if __name__ == "__main__":
    main()
