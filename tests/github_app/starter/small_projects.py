"""A small project for each installer. Its test passes while its code says `= 42`."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Small:
    toolchain: str
    files: dict[str, str]
    # Its lock file, and an edit to a manifest: the path, the old text, and the new dependency.
    lock_file: str | None = None
    edit: tuple[str, str, str] | None = None
    new: str = ""
    empty: str = ""  # a lock file that its installer takes as holding nothing


PYTHON = {
    "src/calc/__init__.py": "import six\nANSWER = 42\ndef main(): print(ANSWER)\n",
    "tests/test_calc.py": """\
import importlib.metadata, subprocess, idna
def test_it():
    assert importlib.metadata.version("my.calc") == "1.5"
    assert subprocess.check_output("calc", cwd="/") == b"42\\n"
""",
}
PROJECT = """\
[project]
name = "my.calc"
version = "1.5"
requires-python = ">=3.11"
dependencies = ["six"]
scripts = {calc = "calc:main"}
"""
UV = f"""{PROJECT}
[dependency-groups]
tests = ["pytest", "idna"]
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[tool.hatch.build.targets.wheel]
packages = ["src/calc"]
"""
POETRY = f"""{PROJECT}
[tool.poetry]
packages = [{{include = "calc", from = "src"}}]
group.dev.dependencies = {{pytest = "*"}}
group.test = {{optional = true, dependencies = {{idna = "*"}}}}
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
"""
PIP = f"""{PROJECT}\
optional-dependencies = {{test = ["My-Calc[net]"], net = ["idna"], docs = ["six<0"]}}
[dependency-groups]
dev = [{{include-group = "lint"}}]
lint = ["six; python_version > '3'"]
[build-system]
requires = ["setuptools"]
"""
SETUP = """\
from setuptools import setup
setup(name="my.calc", version="1.5", install_requires=["six"], extras_require={"test": ["idna"]},
      entry_points={"console_scripts": ["calc = calc:main"]})
"""
MDURL = ("pyproject.toml", '["six"]', '["six", "mdurl"]')


def node(code, more=None, **package):
    dependencies = {"is-number": "7.0.0"} | package.pop("dependencies", {})
    scripts = {"test": "node --test", "prepare": "false"}
    return {
        "package.json": json.dumps(
            {"name": "top", "private": True, "scripts": scripts, "dependencies": dependencies}
            | package
        ),
        "packages/calc/index.js": "const ANSWER = 42; module.exports = ANSWER;",
        "test/calc.test.js": "const assert = require('assert');"
        f"require('is-number'); assert.equal(require('{code}'), 42)",
    } | (more or {})


MEMBER = {"packages/calc/package.json": '{"name": "calc", "version": "1.0.0"}'}
COLOURS = ("package.json", '"is-number"', '"picocolors": "1.1.1", "is-number"')
PATCH = """\
diff --git a/patched.js b/patched.js
new file mode 100644
--- /dev/null
+++ b/patched.js
@@ -0,0 +1 @@
+module.exports = 1;
"""
PNPM = {
    "pnpm-workspace.yaml": "packages: [packages/*]\npatchedDependencies: {is-number: patches/a}",
    "patches/a": PATCH,
    "test/patch.test.js": "require('is-number/patched')",
}
GO = {
    "go.mod": "module example.com/calc\n\ngo 1.22\n\nrequire github.com/google/uuid v1.6.0\n",
    "calc.go": 'package calc\n\nimport _ "github.com/google/uuid"\n\nconst ANSWER = 42\n',
    "calc_test.go": """\
package calc

import "testing"

func TestIt(t *testing.T) {
\tif ANSWER != 6*7 {
\t\tt.Fail()
\t}
}
""",
}
RUST = {
    "Cargo.toml": """\
[package]
name = "top"
version = "0.1.0"
edition = "2021"
[[test]]
name = "it"
[workspace]
[dependencies]
calc = {path = "calc"}
itoa = "1"
""",
    "src/lib.rs": "pub use {calc::ANSWER, itoa};\n",
    "calc/Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\n[lib]\npath = "calc.rs"\n',
    "calc/calc.rs": "pub const ANSWER: u8 = 42;\n",
    "tests/it.rs": "#[test]\nfn it() {\n    assert_eq!(top::ANSWER, 6 * 7);\n}\n",
}
MAVEN = {
    "pom.xml": """\
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>calc</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies><dependency>
    <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId>
    <version>5.10.2</version><scope>test</scope>
  </dependency></dependencies>
  <build><plugins><plugin>
    <artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version>
  </plugin></plugins></build>
</project>
""",
    "src/main/java/calc/Calc.java": "package calc;\nclass Calc { static int ANSWER = 42; }\n",
    "src/test/java/calc/CalcTest.java": """\
package calc;
import org.junit.jupiter.api.*;
class CalcTest { @Test void it() { Assertions.assertEquals(6 * 7, Calc.ANSWER); } }
""",
}
PROJECTS = {
    "uv": Small(
        "python",
        PYTHON | {"pyproject.toml": UV},
        "uv.lock",
        MDURL,
        "mdurl",
        'version = 1\nrequires-python = ">=3.11"\n',
    ),
    "poetry": Small(
        "python",
        PYTHON | {"pyproject.toml": POETRY},
        "poetry.lock",
        MDURL,
        "mdurl",
        'package = []\nmetadata = {lock-version = "2.1", content-hash = ""}\n',
    ),
    "pip": Small(
        "python",
        PYTHON
        | {
            "pyproject.toml": PIP,
            "requirements-dev.txt": "-e .\n-r more.txt\n",
            "more.txt": "pytest\n",
        },
    ),
    "setup.py": Small("python", PYTHON | {"setup.py": SETUP}),
    "npm": Small(
        "node", node("../packages/calc"), "package-lock.json", COLOURS, "picocolors", "{}"
    ),
    "pnpm": Small(
        "node",
        node(
            "calc",
            MEMBER | PNPM,
            packageManager="pnpm@10.18.0",
            dependencies={"calc": "workspace:*"},
        ),
        "pnpm-lock.yaml",
        COLOURS,
        "picocolors",
        "lockfileVersion: '9.0'\n",
    ),
    "yarn-1": Small(
        "node",
        node("calc", MEMBER, workspaces=["packages/*"], packageManager="yarn@1.22.22"),
        "yarn.lock",
        COLOURS,
        "picocolors",
        "\n",
    ),
    "yarn-4": Small(
        "node",
        node(
            "calc",
            MEMBER,
            workspaces=["packages/*"],
            packageManager="yarn@4.9.2",
            dependencies={"calc": "workspace:*"},
        ),
        "yarn.lock",
        COLOURS,
        "picocolors",
        "\n",
    ),
    "go": Small(
        "golang",
        GO,
        "go.sum",
        ("go.mod", "v1.6.0\n", "v1.6.0\nrequire github.com/spf13/pflag v1.0.5\n"),
        "pflag v1.0.5 h1:",
    ),
    "rust": Small(
        "rust", RUST, "Cargo.lock", ("Cargo.toml", 'itoa = "1"', 'itoa = "1"\nryu = "1"'), "ryu"
    ),
    "maven": Small("maven", MAVEN),
}
