"""How long CODEOWNERS takes to read and to match, up to GitHub's limit. Medians of five runs."""

from functools import partial

from benchmarks.paths import seconds
from policies.paths.codeowners import MAX_BYTES, CodeOwners, owned_paths

SHAPES = {
    "directories": ("/services/s{n}/api/", "/services/s{n}/db/schema.sql"),
    "mixed": ("/services/s{n}/", "services/s{n}/**/*.sql", "*.ext{n}", "**/s{n}/*/file_*"),
    "only wildcards": ("*_{n}.py", "*file_{n}*", "file_{n}?.*"),
}


def make_file(shapes: tuple[str, ...], size: int) -> bytes:
    lines = (f"{shapes[n % len(shapes)]} @acme/team{n % 300} @user{n}\n" for n in range(size // 20))
    text = "".join(line.format(n=n) for n, line in enumerate(lines))
    return text[:size].rpartition("\n")[0].encode()


def judge(content: bytes, paths: list[str]) -> None:
    assert owned_paths(CodeOwners(content), paths)


def main() -> None:
    for name, shapes in SHAPES.items():
        taken = []
        for share in (10, 1):
            paths = [
                f"services/s{n // 4}/{('db', 'api')[n % 2]}/file_{n}.{('py', 'sql')[n % 3 == 0]}"
                for n in range(10_000 // share)
            ]
            taken.append(seconds(partial(judge, make_file(shapes, MAX_BYTES // share), paths)))
        small, large = taken
        print(f"{name}: 3 MB and 10,000 files in {large:.2f} s, {large / small:.1f} times a tenth")


if __name__ == "__main__":
    main()
