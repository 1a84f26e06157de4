"""Every operation is declared once, here, as a method that both clients inherit.

The decorator gives the route and the types, the signature is what Python callers see, and the
docstring goes into the OpenAPI document. The server builds its routes from these declarations.
The work is done by the method of the same name on `sayso_runs.service.Service`.
"""

from sayso_producers.declaring import OPERATIONS
from sayso_producers.operations.control import ControlOperations
from sayso_producers.operations.conversations import ConversationOperations
from sayso_producers.operations.runs import RunOperations

__all__ = ["OPERATIONS", "Operations"]


class Operations(RunOperations, ConversationOperations, ControlOperations):
    pass
