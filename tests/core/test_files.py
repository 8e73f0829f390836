import os

import pytest

from khata.core.errors import UsageError
from khata.core.files import write_whole


def test_a_writer_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    def chunks():
        yield b"new"
        raise KeyboardInterrupt

    path = write_whole(tmp_path / "rows", "old")
    with pytest.raises(KeyboardInterrupt):
        write_whole(path, chunks())
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_link_stays_a_link_and_a_private_file_stays_private(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.touch(0o600)
    link.symlink_to(private)
    write_whole(link, "new")
    assert link.is_symlink() and private.read_text() == "new"
    assert private.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_a_pipe_or_a_folder_is_not_replaced(tmp_path, make):
    make(tmp_path / "out")
    with pytest.raises(UsageError, match="not a plain file"):
        write_whole(tmp_path / "out", "new")
    assert not (tmp_path / "out").is_file()
