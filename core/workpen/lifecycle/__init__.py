"""Creating, removing and restoring workspaces. `states` has the table that ties them together."""
