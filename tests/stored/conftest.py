import zipfile
from pathlib import Path

import pytest


@pytest.fixture
def unpacked(tmp_path):
    """Gives the folder that a stored archive holds."""

    def unpack(name):
        with zipfile.ZipFile(Path(__file__).with_name(name)) as archive:
            archive.extractall(tmp_path)
        return tmp_path

    return unpack
