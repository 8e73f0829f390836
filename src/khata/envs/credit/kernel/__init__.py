"""The rules of credit, compiled by Numba. Every interface plays through this one copy."""
