"""The project of a history, and what people do to its files."""

from posixpath import basename, dirname

from tests.histories.witness import VAULT

# Long enough for git to know a file after a move, and to merge edits of its two ends.
LINES = 12
ADDED = {
    **{name: f"src/{name}" for name in ("broken", "left", "right")},
    "stray": "stray",
    "vault": f"{VAULT}key",
    "github": ".github/notes",
}
PROJECT = {
    path: "".join(f"Line {number} of {path}\n" for number in range(LINES))
    for path in ("src/shared", "src/lib/one", "src/lib/two")
}


def edited(git, commit, edit, serial):
    """The files to commit. They are found wherever that commit has them."""
    present = git.files(commit)

    def find(name):
        return next((path for path in present if basename(path).startswith(name)), None)

    def rewrite(path, number):
        lines = git.text(commit, path).splitlines(keepends=True)
        lines[number] = f"Edit {serial}\n"
        return {path: "".join(lines)}

    def move(old, new):
        return {old: None, new: git.text(commit, old)}

    shared, lib = find("shared"), dirname(find("one"))
    match edit:
        case "shared" | "shared-end" if shared:
            return rewrite(shared, 0 if edit == "shared" else -1)
        case "delete" if shared:
            return {shared: None}
        case "rename" | "to-vault" | "to-docs" if shared:
            directory = {"rename": "src/", "to-vault": VAULT, "to-docs": "docs/"}[edit]
            return move(shared, f"{directory}shared-{serial}")
        case "lib":
            return rewrite(find("one"), 0)
        case "add-to-lib":
            return {f"{lib}/file-{serial}": f"{serial}\n"}
        case "move-lib" | "lib-to-vault":
            new = f"{'src/' if edit == 'move-lib' else VAULT}lib-{serial}"
            moves = [move(p, f"{new}/{basename(p)}") for p in present if dirname(p) == lib]
            return {path: text for one in moves for path, text in one.items()}
        case "undo" if added := [path for path in present if path.startswith("src/file-")]:
            # On a stack it takes back what the change ahead of it did.
            return {max(added, key=lambda path: int(path[9:])): None, f"src/after-{serial}": "1\n"}
        case "mend":
            return {path: None for path in (ADDED["broken"], ADDED["stray"]) if path in present}
    return {ADDED.get(edit, f"src/file-{serial}"): f"{serial}\n"}
