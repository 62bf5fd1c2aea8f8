"""The root fields of the API, and records turned into its types."""
