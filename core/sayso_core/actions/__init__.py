"""What an app registers, and what an action is handed."""
