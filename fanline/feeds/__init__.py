"""Feeds: what each kind holds, and the one engine that pages, fills and streams them all."""
