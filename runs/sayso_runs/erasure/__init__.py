"""Erasing the values of one row from every place where Sayso keeps them."""
