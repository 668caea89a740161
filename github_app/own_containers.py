"""Containers for a command that may run beside the App, such as `doctor` and `replay`."""

import atexit

from github_app import data_dir
from github_app.settings import Settings
from sandbox.containers import Sandbox


def own_sandbox(settings: Settings) -> Sandbox:
    """Under a name of its own, so that neither takes the other's containers for leftovers."""
    data_dir.prepare(settings)
    instance = f"{data_dir.instance_id(settings)}-command"
    sandbox = Sandbox(instance, settings.runtime, settings.registry_network)
    atexit.register(sandbox.close)
    return sandbox
