"""The environment. Only this package reads it."""

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SAYSO_", env_ignore_empty=True, str_strip_whitespace=True
    )

    app: str = "sayso.toml"
    database_url: str | None = Field(None, repr=False)
    redis_url: str | None = Field(None, repr=False)
    public_url: str | None = None
