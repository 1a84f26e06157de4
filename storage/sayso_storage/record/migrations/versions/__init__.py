"""One file a revision, numbered in order. A released one never changes."""
