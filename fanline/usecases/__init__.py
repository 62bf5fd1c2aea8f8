"""What callers can change. Each use case is one transaction."""
