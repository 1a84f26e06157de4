"""A shop's support desk, where each customer confirms the changes to their own orders."""
