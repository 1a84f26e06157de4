"""Where to send news of reviews and runs. Secrets are only named here, never held."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sayso_core.values import Input, Seconds

Variable = Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")]
Occasion = Literal["opened", "expiring", "ended"]


class Notification(Input):
    kind: Literal["webhook", "slack"]
    url: str | None = Field(None, repr=False)
    url_env: Variable | None = None
    secret_env: Variable | None = None  # This secret signs a webhook.
    tenant: str = "*"
    on: tuple[Occasion, ...] = Field(("opened", "expiring"), min_length=1)
    before_expiry: Seconds = 120

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        if self.kind == "slack" and (self.url or self.secret_env or not self.url_env):
            raise ValueError("Slack's address is a secret: give only `url_env`, a variable's name")
        if bool(self.url) == bool(self.url_env):
            raise ValueError("give either `url` or `url_env`")
        if self.kind == "webhook" and not self.secret_env:
            raise ValueError("a webhook is signed: name its secret's variable in `secret_env`")
        if self.kind == "slack" and "ended" in self.on:
            raise ValueError("only a webhook can be told that a run has `ended`")
        return self
