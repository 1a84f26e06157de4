"""What is exposed: which columns stay hidden, and which tenants may reach a table."""
