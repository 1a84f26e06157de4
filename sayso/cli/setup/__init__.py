"""Setting Sayso up on a database, and checking the result."""
