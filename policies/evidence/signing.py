"""in-toto statements in DSSE envelopes, signed with Ed25519."""

import hashlib
import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import Error, VerificationError
from securesystemslib.signer import CryptoSigner, Key, SSlibKey

from policies.evidence.records import SignedRecord
from policies.evidence.statement import JournalHead, Predicate

STATEMENT_PAYLOAD = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:foureyes:landing:v1"
RECORD_PAYLOAD = "application/vnd.foureyes.record.v1+json"
SEAL_PAYLOAD = "application/vnd.foureyes.journal-head+json"

_PEM = re.compile(r"-----BEGIN PUBLIC KEY-----.+?-----END PUBLIC KEY-----", re.S)
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError, Error)


class BadEvidence(ValueError):
    """The text ends a sentence whose subject is the file: "is not signed by ..."."""


class Signer:
    def __init__(self, secret: bytes) -> None:
        private = Ed25519PrivateKey.from_private_bytes(secret)
        self._signer = CryptoSigner(private)
        self.key: Key = self._signer.public_key
        form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        self.public_pem = private.public_key().public_bytes(*form).decode()

    def sign_statement(self, predicate: Predicate) -> bytes:
        digest = {"gitCommit": predicate.commit, "gitTree": predicate.tree}
        statement = {
            "_type": STATEMENT_TYPE,
            "subject": [{"name": predicate.change.repository, "digest": digest}],
            "predicateType": PREDICATE_TYPE,
            "predicate": predicate.model_dump(),
        }
        return self._sign(STATEMENT_PAYLOAD, statement)

    def sign_record(self, record: SignedRecord) -> bytes:
        return self._sign(RECORD_PAYLOAD, record.model_dump())

    def seal(self, head: JournalHead) -> bytes:
        return self._sign(SEAL_PAYLOAD, head.model_dump())

    def _sign(self, kind: str, payload: dict[str, Any]) -> bytes:
        envelope = Envelope(json.dumps(payload, default=datetime.isoformat).encode(), kind, {})
        envelope.sign(self._signer)
        return json.dumps(envelope.to_dict(), indent=2).encode() + b"\n"


def read_keys(text: str) -> list[Key]:
    """Every public key in PEM. Text around them is ignored."""
    try:
        keys = [serialization.load_pem_public_key(pem.encode()) for pem in _PEM.findall(text)]
    except (ValueError, UnsupportedAlgorithm):
        raise BadEvidence("holds a damaged key") from None
    if not keys or not all(isinstance(key, Ed25519PublicKey) for key in keys):
        raise BadEvidence("is not a list of Ed25519 public keys in PEM")
    return [SSlibKey.from_crypto(key) for key in keys]


def read_statement(data: bytes, keys: Sequence[Key] | None) -> Predicate:
    """With no keys, nothing vouches for the result."""
    return open_statement(data, keys)[0]


def open_statement(data: bytes, keys: Sequence[Key] | None) -> tuple[Predicate, str, set[str]]:
    """With its digest, and the keys that it names."""
    try:
        envelope = _open(data, STATEMENT_PAYLOAD, keys)
        statement = json.loads(envelope.payload)
        if (statement["_type"], statement["predicateType"]) != (STATEMENT_TYPE, PREDICATE_TYPE):
            raise BadEvidence("is of a kind that this version of Foureyes does not know")
        predicate = Predicate.model_validate(statement["predicate"])
        if statement["subject"][0]["digest"]["gitCommit"] != predicate.commit:
            raise BadEvidence("names two different commits")
    except BadEvidence:
        raise
    except _MALFORMED:
        raise BadEvidence("cannot be read as a statement") from None
    return predicate, _digest(envelope), set(envelope.signatures)


def read_record(data: bytes, keys: Sequence[Key] | None) -> SignedRecord:
    return open_record(data, keys)[0]


def open_record(data: bytes, keys: Sequence[Key] | None) -> tuple[SignedRecord, str]:
    """With its digest."""
    try:
        envelope = _open(data, RECORD_PAYLOAD, keys)
        return SignedRecord.model_validate(json.loads(envelope.payload)), _digest(envelope)
    except BadEvidence:
        raise
    except _MALFORMED:
        raise BadEvidence("cannot be read as a record") from None


def digest_of(data: bytes) -> str:
    """Of what is signed in an envelope, however the envelope is laid out."""
    return _digest(Envelope.from_dict(json.loads(data)))


def read_seal(data: bytes, key: Key) -> JournalHead | None:
    """None unless this key signed it."""
    try:
        return JournalHead.model_validate_json(_open(data, SEAL_PAYLOAD, [key]).payload)
    except _MALFORMED:
        return None


def _digest(envelope: Envelope) -> str:
    return hashlib.sha256(envelope.payload).hexdigest()


def _open(data: bytes, kind: str, keys: Sequence[Key] | None) -> Envelope:
    envelope = Envelope.from_dict(json.loads(data))
    if keys is not None:
        if not any(key.keyid in envelope.signatures for key in keys):
            raise BadEvidence("is not signed by any of the given keys")
        try:
            envelope.verify(list(keys), threshold=1)
        except VerificationError:
            raise BadEvidence("was changed after it was signed") from None
    if envelope.payload_type != kind:
        raise BadEvidence("holds another kind of evidence than its name says")
    return envelope
