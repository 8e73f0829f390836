import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and its children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def outside_data():
    folder = os.environ.get("KHATA_DATA")
    if not folder:
        pytest.skip("set KHATA_DATA to the folder of outside data")
    return Path(folder)
