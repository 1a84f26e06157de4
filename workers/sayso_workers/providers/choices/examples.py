"""What the model is shown before a request. It never changes, so a server can cache it."""

import json

from sayso_core.models.providers import Message

INSTRUCTIONS = (
    "You turn a request into a database action. First name the action. "
    'Then give its details: "where" says which rows, and "set" gives the new values.'
)
DETAILS = "Details?"

_EXAMPLES = [
    (
        "Change the colour of car 12 to Dark Red",
        "change car",
        {"where": ["car id = 12"], "set": ["colour = Dark Red"]},
    ),
    ("which books have more than 300 pages?", "show book", {"where": ["pages > 300"]}),
    ("create a new team called Night Owls", "add team", {"set": ["name = Night Owls"]}),
    ("remove tickets 4 and 9", "delete ticket", {"where": ["ticket id = 4, 9"]}),
    (
        "pupil 7's room should be 21 and her teacher Mr Okafor",
        "change pupil",
        {"where": ["pupil id = 7"], "set": ["room = 21", "teacher = Mr Okafor"]},
    ),
    ("find the parcels of driver 3", "show parcel", {"where": ["driver id = 3"]}),
    (
        "remove the nickname from player 30",
        "change player",
        {"where": ["player id = 30"], "set": ["nickname = null"]},
    ),
    (
        "rename the shop Corner Deli to Deli Two",
        "change shop",
        {"where": ["name = Corner Deli"], "set": ["name = Deli Two"]},
    ),
]


def named(action: str) -> list[Message]:
    """Return the model's first answer, and the second question."""
    answer = json.dumps({"action": action}, ensure_ascii=False)
    return [Message(role="assistant", text=answer), Message(role="user", text=DETAILS)]


EXAMPLES = [
    message
    for request, action, details in _EXAMPLES
    for message in (
        Message(role="user", text=request),
        *named(action),
        Message(role="assistant", text=json.dumps(details)),
    )
]
