"""What operators and auditors see and set."""
