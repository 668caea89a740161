"""Stand-ins for the official base images, for an engine that cannot pull them.

Each is foureyes-demo with one of this machine's toolchains, its certificates and its package
settings. The machine must be the Debian release that foureyes-demo is.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
TRUSTING = ("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
SETTINGS = re.compile(r"(?i)https?_proxy|no_proxy|pip_index_url|uv_default_index|goproxy|gosumdb")
LABEL = "foureyes.stand-in"
COMPILER = ("gcc", "libc6-dev", "make")
_UNUSED = re.compile(r"/share/(?:doc|man|locale)(?:/|$)|/python3[.\d]*/test(?:/|$)|__pycache__")


@dataclass
class Parts:
    # Each path in the image, with the one here that it is a copy of.
    copies: dict[str, Path] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    packages: tuple[str, ...] = ()


def said(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def program(name):
    return Path(shutil.which(name)).resolve()


def compiler():
    return Parts(links={"/usr/bin/cc": "gcc"}, packages=COMPILER)


def python(home=Path(sys.base_prefix)):
    version = next(home.glob("lib/python3.*/os.py")).parent.name
    wanted = [f"bin/{version}", f"include/{version}"]
    wanted += [f"lib/{one.name}" for one in home.glob("lib/libpython3*.so*")]
    library = (home / "lib" / version).iterdir()
    wanted += [f"lib/{version}/{one.name}" for one in library if one.name != "site-packages"]
    return Parts(
        {f"{home}/{name}".replace(str(home), "/usr/local"): home / name for name in wanted},
        {f"/usr/local/bin/{name}": version for name in ("python", "python3")},
        {"LD_LIBRARY_PATH": "/usr/local/lib"},
        ("libssl3", "libffi8", "libsqlite3-0", "libreadline8", "libbz2-1.0", "liblzma5", "less"),
    )


def node():
    npm = program("npm").parents[1]
    return Parts(
        {"/usr/local/bin/node": program("node"), "/usr/local/lib/node_modules/npm": npm},
        {
            f"/usr/local/bin/{name}": f"../lib/node_modules/npm/bin/{name}-cli.js"
            for name in ("npm", "npx")
        },
        packages=("libstdc++6",),
    )


def golang():
    env = {"PATH": f"/go/bin:/usr/local/go/bin:{PATH}", "GOPATH": "/go", "GOTOOLCHAIN": "local"}
    return Parts({"/usr/local/go": Path(said("go", "env", "GOROOT"))}, env=env)


def rust():
    home = Path(said("rustc", "--print", "sysroot")).resolve()
    wanted = ("bin/cargo", "bin/rustc", "bin/rustdoc", "lib")
    return Parts(
        {f"/usr/local/rust/{name}": home / name for name in wanted},
        compiler().links,
        {"PATH": f"/usr/local/rust/bin:{PATH}", "CARGO_HOME": "/usr/local/cargo"},
        COMPILER,
    )


def maven():
    """Debian's, whose files lie all over the system."""
    home = program("javac").parents[1]
    store = "/etc/ssl/certs/java/cacerts"
    return Parts(
        {store: Path(store)},
        {"/usr/bin/mvn": str(program("mvn"))},
        {"JAVA_HOME": str(home), "PATH": f"{home}/bin:{PATH}"},
        ("maven", said("dpkg", "-S", program("javac")).partition(":")[0]),
    )


def make(tag, parts, base="foureyes-demo", label="kept"):
    """Images that are built from it carry its label too."""
    env = dict.fromkeys(TRUSTING, CERTIFICATES) | parts.env
    env |= {name: value for name, value in os.environ.items() if SETTINGS.fullmatch(name)}
    container = said("docker", "create", base, "sh")
    try:
        command = ["docker", "cp", "-", f"{container}:/"]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as copy:
            _pack(parts, copy.stdin)
        assert copy.returncode == 0
        changes = [f"--change=ENV {name}={value}" for name, value in env.items()]
        said("docker", "commit", *changes, f"--change=LABEL {LABEL}={label}", container, tag)
    finally:
        said("docker", "rm", container)


def _pack(parts, stream):
    def wanted(member):
        return None if _UNUSED.search(member.name) else member

    with tarfile.open(fileobj=stream, mode="w|", bufsize=2**20, copybufsize=2**20) as archive:
        for path in _files_of(parts.packages):
            archive.add(path, recursive=False, filter=wanted)
        for name, path in (parts.copies | {CERTIFICATES: Path(CERTIFICATES)}).items():
            archive.add(path.resolve(), name, filter=wanted)
        for name, target in parts.links.items():
            link = tarfile.TarInfo(name.lstrip("/"))
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)


def _files_of(packages):
    """With all that they depend on."""
    listed = said("dpkg-query", "-Wf", "${db:Status-Abbrev}${Package} ${Depends}\n")
    rows = (line.split(maxsplit=2) for line in listed.splitlines() if line.startswith("ii"))
    needs = {name: re.findall(r"(?:^|[,|] )([\w.+-]+)", "".join(rest)) for _, name, *rest in rows}
    found = list(packages)
    for name in found:
        found += [one for one in needs[name] if one in needs and one not in found]
    paths = map(Path, said("dpkg", "-L", *found).splitlines() if found else ())
    # /lib is a link to /usr/lib, and must stay one.
    real = {path.parent.resolve() / path.name for path in paths if len(path.parts) > 2}
    return sorted(path for path in real if os.path.lexists(path))
