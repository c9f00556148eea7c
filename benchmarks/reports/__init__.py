"""The scripts behind reports/."""
