"""The built-in environments. Each folder here that defines `SUITE` is registered."""
