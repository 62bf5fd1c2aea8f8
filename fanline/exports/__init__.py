"""Everything that timelines are made of, written as files that the importers read back."""
