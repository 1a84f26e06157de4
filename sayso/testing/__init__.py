"""Test your own actions and policies, with a scripted model and no servers."""

from sayso.testing.model import ScriptedModel, call
from sayso.testing.sandbox import Sandbox

__all__ = ["Sandbox", "ScriptedModel", "call"]
