"""Pure ASGI layers. They cover every route, also those that go around FastAPI."""
