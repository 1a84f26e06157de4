"""The adapter over Pydantic AI. Import it only where a model is configured, since it is slow."""
