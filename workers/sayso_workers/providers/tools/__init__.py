"""Actions as the tools that a model is offered, and its tool calls as actions."""
