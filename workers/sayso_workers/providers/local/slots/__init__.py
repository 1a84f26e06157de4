"""The slots of the grammar, each of which reads one part of a request."""
