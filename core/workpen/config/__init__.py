"""Settings, the user's trust in them, and the installed backends."""
