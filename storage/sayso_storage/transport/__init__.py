"""Redis as transport: queues, streams and leases. Nothing here is the only copy."""
