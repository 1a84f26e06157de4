"""Tokens, browser sessions and idempotency keys."""
