"""OpenID Connect: its settings, the issuer's tokens, and sign-on in a browser."""

from sayso.server.oidc.settings import Oidc

__all__ = ["Oidc"]
