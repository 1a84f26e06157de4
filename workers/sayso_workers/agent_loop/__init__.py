"""The parts of the propose stage: turns, look-ups, guardrails, children and pipelines."""
