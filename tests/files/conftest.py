import pytest

from app.transfer.commands import import_paths
from ml.files.options import Options


@pytest.fixture
def run_import(tmp_path, capsys):
    def run(api, *paths, dry_run=False, options=None, **contents):
        for name, content in contents.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        capsys.readouterr()
        import_paths(
            api.database,
            [*paths, *(tmp_path / name for name in contents)],
            options or Options(),
            dry_run,
            tmp_path / "rejected.csv",
        )
        return capsys.readouterr().out

    return run
