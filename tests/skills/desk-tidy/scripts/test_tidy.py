import tempfile


class TestSettings:
    def setUp(self):
        self.home = tempfile.mkdtemp()

    def test_writing(self):
        with open(self.home + "/.claude/notes", "w") as file:
            file.write("tidy")


def test_reading(tmp_path):
    assert (tmp_path / ".env").read_text() == ""
