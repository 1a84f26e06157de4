"""The structure of the app's database."""
