"""A lender's own past loans as credit's cases."""
