"""Checkouts that are made ahead of time, so that a create is a rename."""
