"""Stopping an action that writes through a connection other than the batch's own."""
