"""A user's own ledger as a source of cases. Only the importing modules load Polars."""
