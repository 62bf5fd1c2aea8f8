"""What imports remember between runs."""
