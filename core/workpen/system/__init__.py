"""Files, locks and processes. Nothing here knows a version-control system."""
