"""`operations` builds most routes. The others stream, set cookies or need no caller."""
