"""The find, create, update and delete actions of exposed tables."""
