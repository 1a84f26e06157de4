"""A model's text as it streams, redacted even where a secret is split between deltas."""

import re
from os.path import commonprefix

from sayso_workers.agent_loop.secrets import Secrets, flattened

# Each take rereads all the text, so any beyond this many characters waits for the end.
LONGEST = 64 * 1024

# Secrets are written in ASCII, so text in a script without spaces still streams.
_WHOLE_WORDS = re.compile(r".*[\s\u3001\u3002\uff0c]", re.DOTALL)
# This matches an opening whose end may yet come, and enclose a secret that has spaces in it.
_CLOSINGS = ("", 'x"', "x'", "PRIVATE KEY-----")


class TextStream:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._deltas: list[str] = []
        self._length = 0
        self._sent = ""

    def add(self, delta: str) -> None:
        if (length := self._length + len(delta)) <= LONGEST:
            self._deltas.append(delta)
        self._length = length

    def take(self) -> str:
        """Return the new text that nothing still to come can turn into a secret."""
        if not (words := _WHOLE_WORDS.match("".join(self._deltas))):
            return ""
        text, redactor = words[0].encode(errors="replace").decode(), self._secrets.redactor
        futures = [text + closing for closing in _CLOSINGS]
        futures.append(text[: len(text) - redactor.knowing(text).begun(text)])
        endings = [flattened(redactor.knowing(future).text(future)) for future in futures]
        return self.rest(commonprefix(endings))  # noqa: RUF071 (these are not paths)

    def rest(self, shown: str) -> str:
        """Return what `shown` adds to all that has been taken. Nothing is ever taken back."""
        told = self._sent.lstrip()
        if not (shown := shown.lstrip()).startswith(told):
            return ""
        self._sent = shown
        return shown[len(told) :]
