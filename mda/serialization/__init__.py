"""The saved model: its class, stored names, format migrations and file."""
