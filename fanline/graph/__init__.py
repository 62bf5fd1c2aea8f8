"""Follows, requests, mutes and blocks."""
