"""Actions and look-ups that an app declares as SQL."""
