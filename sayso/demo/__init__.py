"""A fictional tea shop whose customers are woodland businesses."""
