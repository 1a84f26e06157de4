"""`python -m wide [SCENARIO ...]` prints a table. With SCALE=0.1, every size is a tenth."""

import logging
import resource
import sys
import time
from contextlib import ExitStack

from wide.fleet import Servers
from wide.scenarios import ALL

logging.getLogger("sayso").setLevel(logging.ERROR)  # Each migration would announce its triggers.
_, most = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

with ExitStack() as closing:
    servers = Servers(closing)
    print("| | measured |\n|---|---|")
    for name in sys.argv[1:] or ALL:
        began = time.monotonic()
        for what, figure in ALL[name](servers):
            print(f"| {what} | {figure} |", flush=True)
        print(f"{name} took {time.monotonic() - began:.0f} s.", file=sys.stderr)
