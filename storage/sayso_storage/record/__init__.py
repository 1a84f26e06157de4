"""The record: runs, tokens and the audit, kept in the app's own database."""
