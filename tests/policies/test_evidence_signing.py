import base64
import json

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from policies.evidence.signing import BadEvidence, Signer, read_keys, read_seal, read_statement
from policies.evidence.statement import JournalHead

SIGNER, OTHER = Signer(b"a" * 32), Signer(b"b" * 32)
HEAD = JournalHead(seq=3, hash="f" * 64)


def test_an_envelope_verifies_by_the_dsse_specification_alone():
    envelope = json.loads(SIGNER.seal(HEAD))
    kind, payload = envelope["payloadType"].encode(), base64.b64decode(envelope["payload"])
    signed = b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload)

    key = load_pem_public_key(SIGNER.public_pem.encode())
    key.verify(base64.b64decode(envelope["signatures"][0]["sig"]), signed)

    assert json.loads(payload) == HEAD.model_dump()


def test_a_seal_holds_only_for_its_key_and_is_no_statement():
    seal = SIGNER.seal(HEAD)

    assert (read_seal(seal, SIGNER.key), read_seal(seal, OTHER.key)) == (HEAD, None)
    with pytest.raises(BadEvidence, match="another kind of evidence"):
        read_statement(seal, [SIGNER.key])


def test_keys_are_read_from_a_file_that_went_through_mail():
    text = f"\ufeffHere they are:\n{SIGNER.public_pem}# newer\n{OTHER.public_pem}"
    assert read_keys(text.replace("\n", "\r\n")) == [SIGNER.key, OTHER.key]


@pytest.mark.parametrize("text", ["", "ssh-ed25519 AAAA", SIGNER.public_pem.replace("MC", "!")])
def test_a_file_without_good_keys_is_refused(text):
    with pytest.raises(BadEvidence):
        read_keys(text)


JUNK = [b"", b"\xff", b"[]", b"null", b"[" * 100_000, b'{"payload": 1, "signatures": [1]}']


@pytest.mark.parametrize("data", JUNK, ids=range(len(JUNK)))
def test_junk_is_not_a_statement(data):
    with pytest.raises(BadEvidence, match="cannot be read"):
        read_statement(data, [SIGNER.key])
