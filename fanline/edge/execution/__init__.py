"""From a request to its result, for every transport. Start at `engine`."""
