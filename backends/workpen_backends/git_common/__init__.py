"""Not a backend: what the git and jj backends both need of git, its servers and its forges."""
