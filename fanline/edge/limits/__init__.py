"""Who is asking, and whether they may: rates, addresses and origins."""
