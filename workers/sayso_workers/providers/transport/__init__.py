"""Talking to a model server over HTTP: addresses, keys, connections, errors and retries."""
