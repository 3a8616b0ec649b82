"""What routes share, and the ASGI layers that cover every route, also those that skip FastAPI."""
