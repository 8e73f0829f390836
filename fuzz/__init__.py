"""Fuzzing of Khata's own parsers, each through its public entry. Run `python -m fuzz --help`."""

TARGETS = {
    **{name: f"fuzz.actions:{name}" for name in ("replies", "amounts", "evidence", "letters")},
    **{name: f"fuzz.files:{name}" for name in ("maps", "tables", "cells", "mail", "rates")},
}
