"""Dummy identities for the three clouds' libraries, and a token service for them on loopback."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

TOKEN = "dummy-token-91d3c07be5a8"
AWS = {
    "AWS_ACCESS_KEY_ID": "AKIADUMMYDUMMYDUMMY0",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret-5e1f0c9a",
    "AWS_SESSION_TOKEN": TOKEN,
    "AWS_REGION": "eu-west-1",
}


class _Tokens(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        server.asked.append(self.path + sent.decode())
        lasts = {"expires_in": server.seconds, "expires_on": int(time.time()) + server.seconds}
        answer = {"access_token": TOKEN, "token_type": "Bearer", **lasts}
        body = json.dumps({"error": f"Not for {TOKEN}"} if server.refuses else answer).encode()
        self.send_response(400 if server.refuses else 200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def dummy_identities(folder):
    """Yields the service. Its `env` leaves no library a reason to look for a metadata server."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Tokens) as service:
        url = f"http://127.0.0.1:{service.server_port}/token"
        service.asked, service.seconds, service.refuses = [], 3600, False
        key = rsa.generate_private_key(65537, 2048)
        pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        account = {"type": "service_account", "project_id": "p", "token_uri": url}
        account |= {"client_email": "app@example.invalid", "private_key": pem.decode()}
        (folder / "google.json").write_text(json.dumps(account))
        service.env = AWS | {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(folder / "none"),
            "AWS_SHARED_CREDENTIALS_FILE": str(folder / "none"),
            "GOOGLE_APPLICATION_CREDENTIALS": str(folder / "google.json"),
            "AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
            "IDENTITY_ENDPOINT": url,
            "IDENTITY_HEADER": "dummy",
        }
        threading.Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield service
        finally:
            service.shutdown()
