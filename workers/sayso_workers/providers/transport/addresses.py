"""Where a provider may send prompts and keys."""

import ipaddress
import os
import re

import httpx

from sayso_core.errors import Misconfigured
from sayso_core.text.redaction import is_secret_key


def checked_url(address: str, *, allow_http: bool) -> httpx.URL:
    """No message repeats the address, which may hold a password."""
    try:
        url = httpx.URL(address.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise Misconfigured("`base_url` must be an address like https://models.example/v1.")
    if url.userinfo or any(_names_a_credential(name) for name in url.params):
        raise Misconfigured(
            "`base_url` must not hold credentials. "
            "Put the key in an environment variable, and name that in `api_key_env`."
        )
    if url.scheme == "http" and not (allow_http or is_loopback(url)):
        raise Misconfigured(
            f"`base_url` would send prompts to {url.host} unencrypted. "
            "Use https, or set `allow_http` if you trust the network between."
        )
    return url


def _names_a_credential(parameter: str) -> bool:
    words = re.split(r"[-_]", parameter.lower())
    return is_secret_key(parameter) or words[-1] in ("key", "auth", "code", "sig", "signature")


def is_loopback(url: httpx.URL) -> bool:
    try:
        return ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        return url.host == "localhost"


def checked_variable(name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise Misconfigured("`api_key_env` takes the name of an environment variable, not the key.")
    return name


def read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    # A long name in mixed case is more likely a key that was pasted in the name's place.
    shown = variable if variable.isupper() or len(variable) < 20 else "that `api_key_env` names"
    if not key:
        raise Misconfigured(f"Set the environment variable {shown} to the model server's key.")
    if not (key.isascii() and key.isprintable()):
        raise Misconfigured(f"The environment variable {shown} holds characters that no key has.")
    return key
