"""What workpen keeps on disk about a repository, and how it is found."""
