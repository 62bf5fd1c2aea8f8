"""How metrics and health get out of a deployment."""
