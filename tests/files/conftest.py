import pytest

from bayesnb.files import delimited, parquet
from bayesnb.files.options import FileOptions, Roles
from bayesnb.files.training import open_training


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file."""

    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def read(save):
    """Open a file's content, or paths, as a training table whose target is 'y'."""

    def read(*contents, target="y", categorical=(), text=(), number=(), drop=(), **options):
        paths = [
            save(each, f"table{n or ''}.csv") if isinstance(each, str | bytes) else each
            for n, each in enumerate(contents)
        ]
        return open_training(paths, Roles(target, categorical, text, number, drop), FileOptions(**options))

    return read


@pytest.fixture
def cells(read):
    """What the model would be given: a list for each column, with None for a missing cell."""

    def cells(*contents, **flags):
        frame = read(*contents, **flags).sample(1)
        return frame.astype(object).where(frame.notna(), None).to_dict("list")

    return cells


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", 60)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 20)
