"""Asking for things. Every door reaches the same functions here."""
