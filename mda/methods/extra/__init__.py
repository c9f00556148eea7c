"""The small variants of mSDA."""
