"""Tokens, the keys that they derive, and signed answers."""

import base64
import hashlib
import hmac
import secrets
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from sayso_core.errors import Code, SaysoError
from sayso_core.review.reviews import Decision
from sayso_core.values import Input, Name, Value

_PREFIX = "sayso_"
_ID_BYTES, _SECRET_BYTES = 8, 32
_ANSWER_DOMAIN = b"sayso answer 1\n"


@dataclass(frozen=True)
class Token:
    """A token carries its tenant, so that an approver knows which stream to read."""

    id: str
    tenant: str
    text: str = field(repr=False)
    key: Ed25519PrivateKey = field(repr=False)

    @classmethod
    def generate(cls, tenant: str) -> Self:
        raw = secrets.token_bytes(_ID_BYTES + _SECRET_BYTES) + tenant.encode()
        return cls.parse(_PREFIX + base64.urlsafe_b64encode(raw).decode().rstrip("="))

    @classmethod
    def parse(cls, text: str) -> Self:
        text = text.strip()
        try:
            raw = base64.urlsafe_b64decode(text.removeprefix(_PREFIX) + "==")
            tenant = raw[_ID_BYTES + _SECRET_BYTES :].decode()
        except ValueError:
            tenant = ""
        if not tenant or not text.startswith(_PREFIX):
            raise SaysoError(
                Code.UNAUTHENTICATED, "That is not a token. Make one with `sayso token create`."
            )
        seed = hashlib.sha256(b"sayso key 1\n" + text.encode()).digest()
        return cls(raw[:_ID_BYTES].hex(), tenant, text, Ed25519PrivateKey.from_private_bytes(seed))

    @property
    def public_key(self) -> str:
        """Only this key is stored, so a copy of the database cannot approve anything."""
        return self.key.public_key().public_bytes_raw().hex()

    def sign(self, answer: bytes) -> str:
        return self.key.sign(_ANSWER_DOMAIN + answer).hex()


def is_signed(answer: bytes, signature: bytes, public_key: str) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
        key.verify(bytes.fromhex(signature.decode()), _ANSWER_DOMAIN + answer)
    except (InvalidSignature, ValueError):
        return False
    return True


def keyed_hash(key: bytes, data: bytes) -> bytes:
    """Compute HMAC-SHA256. `hmac.digest` would set the key up each time, and release the GIL."""
    keyed = _keyed(key).copy()
    keyed.update(data)
    return keyed.digest()


@lru_cache(maxsize=64)
def _keyed(key: bytes) -> hmac.HMAC:
    return hmac.new(key, digestmod="sha256")


class Answer(Input):
    """A decision on its way through the stream. It is signed whole."""

    id: Name  # The id stays the same when the answer is sent again.
    token_id: Name
    run_id: Name
    reply_to: Name | None = None
    decision: Decision


class Acknowledgement(Value):
    id: str
    code: Code | None = None  # The code is None when the decision was stored.
    message: str = ""
