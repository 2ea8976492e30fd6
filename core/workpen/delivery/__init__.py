"""Getting work out of a workspace."""
