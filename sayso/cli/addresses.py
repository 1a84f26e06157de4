"""Where a server listens, and where a client looks for it, unless told otherwise."""

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8420
DEFAULT_URL = f"http://{LOOPBACK}:{DEFAULT_PORT}"
