"""What the people who answer for the agents can see and set."""
