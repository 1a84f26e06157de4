"""`dramatiq sayso.actors` runs a worker for the app that SAYSO_APP names.

Importing this module starts that app, and makes its broker Dramatiq's global one. The actors
themselves are in sayso_workers/actors.py.
"""

import dramatiq

from sayso.cli.apps import load_for_fleet
from sayso.cli.logs import configure_logs
from sayso_workers.model_loop import start_models
from sayso_workers.worker import Worker


class _CloseApp(dramatiq.Middleware):
    def after_worker_shutdown(self, broker: dramatiq.Broker, worker: dramatiq.Worker) -> None:
        app.close()


configure_logs("info")  # Dramatiq's own format would not redact, and would leave out run ids.
app = load_for_fleet().start(workers=False)
_runtime = app.runtime
start_models(_runtime.agents, _runtime.transport, _runtime.metrics, _runtime.limits)
Worker(_runtime)

broker = _runtime.transport.broker
broker.add_middleware(_CloseApp())
dramatiq.set_broker(broker)
