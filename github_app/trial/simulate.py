"""A simulated GitHub with this App registered on it, and the settings that point the App at it."""

import json
import socket
from pathlib import Path

from github_app.manifest import load_manifest
from simulator import GitHub


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Simulation(GitHub):
    def __init__(self, directory: Path, port: int = 0, app_port: int | None = None) -> None:
        self.directory = directory = directory.absolute()
        directory.mkdir(parents=True, exist_ok=True)
        app_port = app_port or free_port()
        self.app_url = f"http://127.0.0.1:{app_port}"
        manifest = load_manifest()
        permissions, events = manifest["default_permissions"], manifest["default_events"]
        super().__init__(directory / "github", permissions, events, f"{self.app_url}/webhook", port)
        self.app.callback_urls = [f"{self.app_url}/"]
        key_path = directory / "app.pem"
        _write_private(key_path, self.private_key)
        self.env = {
            "FOUREYES_APP_ID": str(self.app.id),
            "FOUREYES_PRIVATE_KEY_PATH": str(key_path),
            "FOUREYES_WEBHOOK_SECRET": self.app.webhook_secret,
            "FOUREYES_CLIENT_ID": self.app.client_id,
            "FOUREYES_CLIENT_SECRET": self.app.client_secret,
            "FOUREYES_GITHUB_API_URL": self.url,
            "FOUREYES_GITHUB_URL": self.url,
            "FOUREYES_PUBLIC_URL": self.app_url,
            "FOUREYES_HOST": "127.0.0.1",
            "FOUREYES_PORT": str(app_port),
            "FOUREYES_DATA_DIR": str(directory / "data"),
            "FOUREYES_WRITE_INTERVAL": "0",
            "FOUREYES_WRITES_PER_HOUR": "0",
        }

    def write_world(self) -> Path:
        world = {
            "api_url": self.url,
            "app_url": self.app_url,
            "webhook_url": self.app.webhook_url,
            "webhook_secret": self.app.webhook_secret,
            "env": self.env,
            "tokens": self.tokens,
        }
        _write_private(self.directory / "world.json", json.dumps(world, indent=2) + "\n")
        return self.directory / "world.json"


def _write_private(path: Path, text: str) -> None:
    """In one step, since others wait for the file to appear."""
    draft = path.with_suffix(".new")
    draft.touch(0o600)
    draft.write_text(text)
    draft.replace(path)
