"""Providers make one model call each, and import only the core.

The modules at this level hold the classes that apps use. The folders hold their parts.
"""
