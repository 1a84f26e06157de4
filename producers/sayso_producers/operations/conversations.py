"""The operations on conversations: steering a model, and reading or erasing what was said."""

from sayso_core import inputs
from sayso_core.models.conversations import Chat
from sayso_core.state.runs import Run
from sayso_producers.declaring import Arguments, id_of, operation


class ConversationOperations:
    @operation("POST /v1/runs/{run_id}/steer", inputs.Steering, Run, tag="conversations")
    def steer(self, run: Run | str, text: str, *, requester: str | None = None) -> Arguments:
        """Tell the model of one's own run something more while it works. It needs `submit`."""
        return {"run_id": id_of(run), "text": text, "requester": requester}

    @operation(
        "GET /v1/conversations/{conversation:path}",
        inputs.RequesterQuery,
        Chat,
        tag="conversations",
    )
    def messages(self, conversation: str, *, requester: str | None = None) -> Arguments:
        """Return the caller's own conversation."""
        return {"conversation": conversation, "requester": requester}

    @operation(
        "POST /v1/conversations/{conversation:path}/forget",
        inputs.Forgetting,
        Chat,
        tag="conversations",
    )
    def forget(
        self, conversation: str, reason: str = "Forget it.", *, requester: str | None = None
    ) -> Arguments:
        """Erase one's own conversation and its facts. It needs `submit`."""
        return {"conversation": conversation, "reason": reason, "requester": requester}
