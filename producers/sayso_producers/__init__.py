"""What an app or an approver holds to enqueue runs and answer reviews: the clients."""
