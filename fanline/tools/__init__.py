"""What the command line runs besides the service: the local stack, the demo, import and export."""
