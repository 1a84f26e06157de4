"""Settings, from the environment, from sayso.toml and from Python."""
