"""Methods side by side on one pair: time, memory and accuracy."""
