"""Clients. Importing one loads none of the server."""
