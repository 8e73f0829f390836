"""Importing a user's own emails, with a table of the right answers."""
