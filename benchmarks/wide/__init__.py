"""Each interface, and large inputs, with the server and workers as separate processes."""
