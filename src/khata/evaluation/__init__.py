"""Playing, storing and summarising runs."""
