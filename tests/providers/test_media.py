import pytest

from sayso_core.models.providers import ProviderError
from sayso_core.state.runs import Attachment
from sayso_workers.providers.openai_media import (
    OpenAIEmbedder,
    OpenAIIllustrator,
    OpenAISpeaker,
    OpenAITranscriber,
)
from tests.providers.mock_server import Raw

NOTE = Attachment(media_type="audio/mpeg", data="aGk=")


@pytest.fixture
def ask(server, run):
    def ask(adapter, method, given, **options):
        model = adapter("mock", base_url=f"{server.url}/v1", options=options)
        try:
            return run(getattr(model, method)(given))
        finally:
            run(model.aclose())

    return ask


def test_embeddings_come_in_order_over_several_requests_and_a_retry(server, ask):
    def backwards(request):
        data = [{"index": n, "embedding": [int(t)]} for n, t in enumerate(request.json["input"])]
        return Raw({"data": data[::-1]})

    server.play(Raw(status=503), backwards)
    assert ask(OpenAIEmbedder, "embed", [str(n) for n in range(100)]) == [[n] for n in range(100)]
    assert [request.path for request in server.requests] == ["/v1/embeddings"] * 3


def test_a_missing_embedding_is_an_error(server, ask):
    server.play(Raw({"data": [{"embedding": [1]}]}))
    with pytest.raises(ProviderError):
        ask(OpenAIEmbedder, "embed", ["a", "b"])


def test_a_voice_note_goes_as_a_file_named_for_its_format(server, ask):
    server.play(Raw({"text": " refund order 7 "}))
    assert ask(OpenAITranscriber, "transcribe", NOTE, language="en") == "refund order 7"
    [request] = server.requests
    assert request.path == "/v1/audio/transcriptions"
    assert b'filename="note.mp3"\r\nContent-Type: audio/mpeg\r\n\r\nhi\r\n' in request.content
    assert b'name="language"\r\n\r\nen' in request.content


def test_speech_and_images_come_as_attachments(server, ask):
    server.play(Raw(b"hi"), Raw({"data": [{"b64_json": "aGk="}], "output_format": "webp"}))
    assert ask(OpenAISpeaker, "speak", "Done.", voice="ash") == NOTE
    assert ask(OpenAIIllustrator, "draw", "A pen") == Attachment(
        media_type="image/webp", data="aGk="
    )
    speech, image = server.requests
    assert (speech.path, speech.json["voice"]) == ("/v1/audio/speech", "ash")
    assert (image.path, image.json["prompt"]) == ("/v1/images/generations", "A pen")


@pytest.mark.parametrize(
    "call",
    [
        (OpenAIEmbedder, "embed", ["a"]),
        (OpenAITranscriber, "transcribe", NOTE),
        (OpenAISpeaker, "speak", "a"),
        (OpenAIIllustrator, "draw", "a"),
    ],
)
def test_an_error_under_status_200_is_an_error(server, ask, call):
    server.play(Raw({"error": {"code": "model_not_found"}}))
    with pytest.raises(ProviderError, match="Check `model`"):
        ask(*call)
