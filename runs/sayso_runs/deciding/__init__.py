"""What `decide` needs beyond counting approvals: edits, revoked votes and chosen parts."""
