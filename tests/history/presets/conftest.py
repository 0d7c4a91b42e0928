from tests.query.conftest import ask, shop  # noqa: F401
