"""Noticing that Ollama cut a prompt to fit its context, which it does without an error."""

from collections.abc import Sequence

from pydantic_ai.messages import ModelResponse
from pydantic_ai.tools import ToolDefinition

from sayso_core import exact_json
from sayso_core.models.providers import ProviderError
from sayso_workers.providers.adapter.transcript import Turn

# Tokenizers give a token for about four characters, so these two figures count too few tokens.
_CHARACTERS_PER_TOKEN = 5
_MAX_CHARACTERS_PER_TOKEN = 8
_CONTEXT_STEPS = (1024, 1000)  # A context's length is a multiple of one of these.
_MARGIN = 8  # tokens


def check_nothing_was_cut(
    response: ModelResponse,
    instructions: str,
    transcript: Sequence[Turn],
    tools: Sequence[ToolDefinition],
) -> None:
    """Compare the tokens that Ollama says it read with the size of what it was sent."""
    is_ollama = response.provider_name == "ollama" or "ollama" in (response.provider_details or {})
    if not is_ollama or not (read := response.usage.input_tokens):
        return
    prose = len(instructions) + sum(
        len(turn.text) + sum(len(use.result) for use in turn.uses) for turn in transcript
    )
    schemas = sum(len(exact_json.dumps([t.description, t.parameters_json_schema])) for t in tools)
    estimate = (prose + schemas) // _CHARACTERS_PER_TOKEN
    cut_to_fit = _fills_a_context(read) and estimate > read
    messages_dropped = prose // _MAX_CHARACTERS_PER_TOKEN > read
    total = read + response.usage.output_tokens
    if cut_to_fit or messages_dropped or (response.finish_reason == "length" and total % 1024 == 0):
        raise ProviderError(
            f"Ollama's context is too small for this request: it read {read:,} tokens of the "
            "prompt, and drops whatever does not fit. Start Ollama with a larger "
            "OLLAMA_CONTEXT_LENGTH, such as 16384, or lower the limit `tools`."
        )


def _fills_a_context(tokens: int) -> bool:
    return tokens > _MARGIN and any(
        (tokens + _MARGIN) % step <= 2 * _MARGIN for step in _CONTEXT_STEPS
    )
