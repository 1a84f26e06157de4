"""An in-process client with only some scopes."""

from sayso import Client, Principal
from sayso_producers.local import LocalChannel


def scoped(app, name, *scopes):
    return Client.over(LocalChannel(app.service, Principal(name=name, scopes=scopes)))
