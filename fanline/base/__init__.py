"""What every layer needs: ids, errors, text and counters."""
