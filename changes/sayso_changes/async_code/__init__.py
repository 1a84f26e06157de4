"""Running the app's `async def` code from the thread that holds a batch."""
