"""Runs as self-contained HTML. The server's web pages draw with the same templates."""
