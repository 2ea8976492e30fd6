"""The backend interface, and the logic that backends share."""
