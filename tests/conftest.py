import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside_data():
    folder = os.environ.get("KHATA_DATA")
    if not folder:
        pytest.skip("set KHATA_DATA to the folder of outside data")
    return Path(folder)
