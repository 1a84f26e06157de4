from tests.http.conftest import serve, site  # noqa: F401
