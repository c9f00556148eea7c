"""Readers and writers of users' files, and the schema of their columns."""
