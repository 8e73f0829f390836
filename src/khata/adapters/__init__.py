"""Thin bridges to other libraries. No rules live here."""
