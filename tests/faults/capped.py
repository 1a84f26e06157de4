"""Tries each size just under its limit, just over it, and far over it, with little to spend."""

import json
import resource
import sys
from functools import reduce

from sayso import App, Context, Limits, Reply, SaysoError

# The program peaks at about 1,000 MB of data, of which the threads' stacks reserve 300 MB.
MEMORY = 1536 << 20
CPU = 30  # seconds


class Model:
    async def propose(self, prompt):
        return Reply(text="Seen.")


def look(ctx: Context, at: list | str = "") -> None:
    """Look at something."""


def looking(at, count=1):
    return {"actions": [{"name": "look", "arguments": {"at": at}}] * count}


def attached(size):
    return {
        "intent": "see",
        "attachments": [{"media_type": "image/png", "data": "AAAA" * (size // 3)}],
    }


def main(file):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU, CPU))
    limits = Limits()
    sizes = {
        "intent": (limits.intent_bytes, 0, 500, lambda n: {"intent": ("key=" * n)[:n]}),
        "body": (limits.body_bytes, 200, 30, lambda n: looking("a " * (n // 2))),
        "attachment": (limits.attachment_bytes, 3, 4, attached),
        "actions": (limits.actions, 0, 500, lambda n: looking("", n)),
        "nesting": (
            limits.nesting,
            1,
            3000,
            lambda n: looking(reduce(lambda x, _: [x], range(n), 1)),
        ),
    }
    app = App(database_url=f"sqlite:///{file}", provider=Model())
    app.lookup(look)

    def outcome(request):
        try:
            run = app.client().ask(**request)
        except SaysoError as error:
            return error.code
        return run.error.message if run.error else run.state

    with app:
        outcomes = {
            name: [outcome(make(n)) for n in (limit - slack, limit + slack + 1, limit * times)]
            for name, (limit, slack, times, make) in sizes.items()
        }
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(sys.argv[1])
