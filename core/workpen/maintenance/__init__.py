"""Upkeep that no single command asks for: sweeping, the janitor, and the doctor's checks."""
