"""Embedding, transcription, speech and image models on an OpenAI-compatible server."""

import base64
import binascii
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

from pydantic import Field, FiniteFloat, ValidationError

from sayso_core.errors import Code
from sayso_core.models.providers import ProviderError
from sayso_core.state.runs import Attachment
from sayso_core.values import JsonObject, Value
from sayso_workers.providers.transport import failures
from sayso_workers.providers.transport.endpoint import RemoteModel
from sayso_workers.providers.transport.openai_hosts import HOSTED, openai_endpoint
from sayso_workers.providers.transport.retries import DEADLINE, Retries

Shape = TypeVar("Shape", bound=Value)

_REPLY_BYTES = 32 * 1024 * 1024
_TEXTS_AT_ONCE = 64
# The server tells formats apart by the file name's ending.
_ENDINGS = {"mpeg": "mp3", "wave": "wav", "vnd.wave": "wav", "opus": "ogg"}


class _Vector(Value):
    index: int = 0
    embedding: list[FiniteFloat] = Field(min_length=1)


class _Vectors(Value):
    data: list[_Vector]


class _Transcript(Value):
    text: str


class _Image(Value):
    b64_json: str = Field(pattern=r"^[A-Za-z0-9+/]+={0,2}$")


class _Images(Value):
    data: list[_Image] = Field(min_length=1)
    output_format: str | None = Field(None, pattern=r"^\w+$")


class _Model(RemoteModel):
    """`options` are further fields for each request, such as `dimensions`, `language` or `size`."""

    def __init__(
        self,
        model: str,
        *,
        base_url: str = HOSTED,
        api_key_env: str | None = None,
        allow_http: bool = False,
        attempts: int = 3,
        deadline: float | str | None = DEADLINE,
        options: JsonObject | None = None,
    ) -> None:
        super().__init__(openai_endpoint(base_url, api_key_env, allow_http), model)
        self._retries = Retries(attempts, deadline)
        self._fields: JsonObject = {"model": model, **(options or {})}

    async def _fetch(self, path: str, **request: Any) -> bytes:
        return await self._retries.run(partial(self._endpoint.fetch, path, _REPLY_BYTES, **request))

    async def _ask(self, shape: type[Shape], path: str, **request: Any) -> Shape:
        body = await self._fetch(path, **request)
        try:
            return shape.model_validate_json(body)
        except ValidationError:
            raise failures.unreadable() from None


class OpenAIEmbedder(_Model):
    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        vectors: list[list[float]] = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = list(texts[start : start + _TEXTS_AT_ONCE])
            body = {**self._fields, "input": some, "encoding_format": "float"}
            found = (await self._ask(_Vectors, "/embeddings", json=body)).data
            if len(found) != len(some):
                raise failures.unreadable()
            vectors += [item.embedding for item in sorted(found, key=lambda item: item.index)]
        return vectors


class OpenAITranscriber(_Model):
    async def transcribe(self, audio: Attachment) -> str:
        try:
            sound = base64.b64decode(audio.data)
        except binascii.Error:
            raise ProviderError(
                "The voice note's `data` is not valid base64.", code=Code.INVALID_REQUEST
            ) from None
        kind = audio.media_type.lower().partition("/")[2].removeprefix("x-")
        files = {"file": (f"note.{_ENDINGS.get(kind, kind)}", sound, audio.media_type)}
        found = await self._ask(
            _Transcript, "/audio/transcriptions", data=self._fields, files=files
        )
        return found.text.strip()


class OpenAISpeaker(_Model):
    async def speak(self, text: str) -> Attachment:
        body = {"voice": "alloy", "response_format": "mp3", **self._fields, "input": text}
        sound = await self._fetch("/audio/speech", json=body)
        if not sound or sound.startswith(b'{"'):
            raise failures.unreadable()
        kind = {"mp3": "mpeg"}.get(body["response_format"], body["response_format"])
        return Attachment(media_type=f"audio/{kind}", data=base64.b64encode(sound).decode())


class OpenAIIllustrator(_Model):
    """It never fetches a URL. A server that returns one needs `response_format = "b64_json"`."""

    async def draw(self, description: str) -> Attachment:
        body = {**self._fields, "prompt": description}
        images = await self._ask(_Images, "/images/generations", json=body)
        kind = images.output_format or body.get("output_format", "png")
        media_type = "image/svg+xml" if kind == "svg" else f"image/{kind}"
        return Attachment(media_type=media_type, data=images.data[0].b64_json)
