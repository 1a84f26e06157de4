"""The words of a request, and the names in the catalog that they may stand for."""
