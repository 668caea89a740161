import pytest

from policies.paths.diffs import FILE, SUBMODULE, Entry
from policies.paths.ignored import MAX_FILE_BYTES, MAX_LISTED, is_git, listing, sort_work, too_large


def tree(*paths, blob="a"):
    return {path: Entry(path, FILE, blob) for path in paths}


@pytest.mark.parametrize("name", [".git", ".GIT", ".git. ", "git~1", ".g\u200cit", "a\\.git"])
def test_every_spelling_of_git(name):
    assert is_git(name)


@pytest.mark.parametrize("name", [".github", ".gitignore", "git", "a.git"])
def test_names_that_only_look_like_it(name):
    assert not is_git(name)


def test_what_the_base_tracks_is_never_dropped():
    base = tree("fixtures/node_modules/a.js", "old.pyc")
    wanted = tree("old.pyc", "fixtures/node_modules/b.js", ".coveragerc", blob="b")

    work = sort_work(base, base, base | wanted | tree("node_modules/a/b.js", "new.pyc"))

    assert set(work.put) == set(wanted.values())
    assert work.dropped == ("new.pyc", "node_modules/")


def test_nothing_is_put_into_git_itself_or_a_submodule():
    base = {"vendor": Entry("vendor", SUBMODULE, "a")}

    work = sort_work(base, base, tree("vendor/lib.c", "src/.git/config"))

    assert (work.put, work.removed, work.dropped) == ((), (), ("src/.git/", "vendor/"))


def test_only_a_tracked_file_that_the_builder_deleted_is_removed():
    base = tree("kept", "deleted", "deleted by setup")

    work = sort_work(base, tree("kept", "deleted", "made by setup"), tree("kept"))

    assert work.removed == ("deleted",)


def test_a_change_has_limits():
    assert too_large({"a": MAX_FILE_BYTES}) is None
    assert "GitHub refuses" in too_large({"a": MAX_FILE_BYTES + 1})
    assert "come to more" in too_large(dict.fromkeys("abc", MAX_FILE_BYTES))
    assert "longer than" in too_large({"a/" * 600: 1})
    assert listing([str(n) for n in range(MAX_LISTED + 2)])[-1] == "and 2 more"
