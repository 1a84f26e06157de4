"""Making text safe to show, send and log."""
