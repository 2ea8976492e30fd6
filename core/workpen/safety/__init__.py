"""Deciding whether a workspace may go: what it holds, and who uses it."""
