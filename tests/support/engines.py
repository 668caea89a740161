"""Other container engines, each in namespaces of its own. They need root, on Debian.

Their programs are fetched once, into a cache outside the checkout.
"""

import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from github_app.trial.simulate import free_port
from tests.support.agent_images import CACHE
from tests.support.containers import APT_SOURCES, IMAGE
from tests.support.stores import until

PROGRAMS = CACHE / "engines"
PACKAGES = {"docker.io": "sid", "containerd": "sid", "runsc": "trixie"}
QUIET = ("bridge=none", "iptables=false", "ip6tables=false", "ip-forward=false", "ip-masq=false")
PODMAN = """\
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "/run/libpod"
helper_binaries_dir = {helpers}
"""


def _run(*command, **more):
    done = subprocess.run(command, capture_output=True, text=True, **more)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def _fetch():
    PROGRAMS.mkdir(parents=True, exist_ok=True)
    with (PROGRAMS / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (PROGRAMS / "conda/bin/podman").exists():
            wanted = ("-c", "conda-forge", "podman", "runc")
            _run("micromamba", "create", "-qy", "-p", PROGRAMS / "conda", *wanted)
        if not (PROGRAMS / "debian").exists():
            with tempfile.TemporaryDirectory(dir=PROGRAMS) as folder:
                _unpack_debians(Path(folder))
                Path(folder, "root").rename(PROGRAMS / "debian")


def _unpack_debians(folder):
    own = "".join(source.read_text() for source in APT_SOURCES if source.exists())
    mirror = re.search(r"(?m)^(?:URIs:|deb) .*?(http\S+/debian)\b", own)[1]
    suites = set(PACKAGES.values())
    (folder / "list").write_text("".join(f"deb [trusted=yes] {mirror} {s} main\n" for s in suites))
    (folder / "lists/partial").mkdir(parents=True)
    places = {"Etc::sourcelist": folder / "list", "State::lists": folder / "lists", "Cache": folder}
    places |= {"Etc::sourceparts": os.devnull, "State::status": os.devnull}
    apt = ["apt-get", "-oAPT::Sandbox::User=root", *(f"-oDir::{k}={v}" for k, v in places.items())]
    _run(*apt, "update")
    _run(*apt, "download", *(f"{name}/{suite}" for name, suite in PACKAGES.items()), cwd=folder)
    for package in folder.glob("*.deb"):
        _run("dpkg-deb", "-x", package, folder / "root")


def _dockerd(folder, host, **settings):
    (folder / "daemon.json").write_text(json.dumps(settings))
    places = {"config-file": "daemon.json", "data-root": "data", "pidfile": "pid"}
    options = [*QUIET, f"host={host}", *(f"{key}={folder / name}" for key, name in places.items())]
    return ["dockerd", *(f"--{option}" for option in options)]


def _podman(folder, host):
    helpers = [str(path.parent) for path in (PROGRAMS / "conda").glob("**/netavark")]
    helpers.append(os.path.dirname(shutil.which("docker-init")))
    text = PODMAN.format(helpers=json.dumps(helpers))
    text += f"[containers]\ninit_path = {json.dumps(shutil.which('docker-init'))}\n"
    (folder / "containers.conf").write_text(text)
    (own := folder / ".config/containers").mkdir(parents=True)
    (own / "policy.json").write_text('{"default": [{"type": "insecureAcceptAnything"}]}')
    places = (f"--root={folder}/data", "--runroot=/run/containers")
    return ["podman", *places, "system", "service", "--time=0", host]


def _certificates(folder):
    """One certificate serves as the authority's, the engine's and the client's."""
    names = ("-subj", "/CN=engine", "-addext", "subjectAltName=IP:127.0.0.1")
    files = ("-keyout", folder / "key.pem", "-out", folder / "cert.pem")
    _run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *names, *files)
    shutil.copy(folder / "cert.pem", folder / "ca.pem")
    used = {"tlscacert": "ca", "tlscert": "cert", "tlskey": "key"}
    return {setting: f"{folder}/{name}.pem" for setting, name in used.items()}


@contextmanager
def engine(name):
    """Gives the variables that lead to it. It holds the demo image."""
    _fetch()
    folder = Path(tempfile.mkdtemp(prefix="fe-", dir="/var/tmp"))
    folder.chmod(0o711)
    client = {"DOCKER_HOST": f"unix://{folder}/socket"}
    host, path, apart, hidden = client["DOCKER_HOST"], os.environ["PATH"], ["--net"], ["/run"]
    if name == "docker-28":
        path = f"{PROGRAMS}/debian/usr/sbin:{PROGRAMS}/debian/usr/bin:{PROGRAMS}/conda/bin:{path}"
        command = _dockerd(folder, host, features={"containerd-snapshotter": True})
    elif name == "userns-remap":
        command = _dockerd(folder, host, **{"userns-remap": "nobody:nogroup"})
    elif name == "gvisor":
        runsc = {"path": f"{PROGRAMS}/debian/usr/bin/runsc", "runtimeArgs": ["--network=none"]}
        command = _dockerd(folder, host, runtimes={"runsc": runsc})
    elif name == "podman":
        path, command = f"{PROGRAMS}/conda/bin:{path}", _podman(folder, host)
    else:
        # It is reached by TLS alone, and sees none of the places where the App keeps files.
        host, apart, hidden = f"tcp://127.0.0.1:{free_port()}", [], ["/run", "/tmp", Path.cwd()]
        client = {"DOCKER_HOST": host, "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": str(folder)}
        command = _dockerd(folder, host, tlsverify=True, **_certificates(folder))
    (folder / "ids").write_text("nobody:200000:65536\nnogroup:200000:65536\n")
    script = "".join(f"mount -t tmpfs none {place}; " for place in hidden)
    script += f'for f in uid gid; do mount --bind {folder}/ids /etc/sub$f; done; exec "$@"'
    env = {"PATH": path, "HOME": str(folder), "CONTAINERS_CONF": f"{folder}/containers.conf"}
    with (folder / "log").open("w") as log:
        start = ["unshare", "--mount", *apart, "sh", "-c", script, "sh", *command]
        process = subprocess.Popen(start, env=env, cwd="/", stdout=log, stderr=log)
    try:
        _load_image(process, folder, os.environ | client)
        yield client
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait(60)
        shutil.rmtree(folder, ignore_errors=True)


def _load_image(process, folder, env):
    def answers():
        assert process.poll() is None, (folder / "log").read_text()
        return subprocess.run(["docker", "version"], env=env, capture_output=True).returncode == 0

    until(answers, seconds=90)
    with subprocess.Popen(["docker", "save", IMAGE], stdout=subprocess.PIPE) as saving:
        _run("docker", "load", stdin=saving.stdout, env=env)
