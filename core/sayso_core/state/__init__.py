"""A run, as it is stored and as it is shown, and the state machine that moves it."""
