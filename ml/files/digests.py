"""Digests of venue files' rows, by which a row that was read before is passed over without being read again."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import pyarrow

from ml.files.columns import Columns
from ml.files.options import Options
from ml.files.workspace import IN_PAGE, Workspace

_TABLES = """
CREATE OR REPLACE TABLE digests (row BIGINT, digest BIGINT);
CREATE OR REPLACE TABLE known (digest BIGINT, id TEXT)
"""
_DIGEST = f"""
INSERT INTO digests SELECT rowid, md5_number_lower($salt || record) >> 1 FROM rows WHERE {IN_PAGE} AND fault IS NULL
"""
# These rows stand among the venues without their fields, so that a later row with the same id still loses to them.
_MARK_UNCHANGED = """
INSERT INTO unchanged SELECT row, id FROM digests JOIN known USING (digest) ORDER BY row;
INSERT INTO venues (row, rank, id) SELECT row, 0, id FROM unchanged
"""
_OF_CHOSEN = """
CREATE TABLE IF NOT EXISTS chosen_digests AS
SELECT digest FROM chosen LEFT JOIN digests USING (row) ORDER BY chosen.rowid
"""
_IDS_OF_REJECTED = """
SELECT trim(unnest(json_extract_string(record, $pointers))) FROM rows
WHERE rowid IN (SELECT row FROM rejections WHERE row >= $start AND row < $stop) AND json_valid(record)
"""


def mark_unchanged(
    workspace: Workspace, tables: Sequence[Columns], options: Options, known: Iterable[Sequence[tuple[int, str]]]
) -> None:
    """Mark the rows whose digests are known. `known` gives pages of digests, each with the id of its venue."""
    workspace.run(_TABLES)
    for page in known:
        workspace.add("known", pyarrow.table(list(zip(*page, strict=True)), ["digest", "id"]))
    for columns in tables:
        if columns.is_catalogue:
            table = columns.table
            # The same cells mean something else under another header, other flags or another release.
            meaning = repr((table.is_flat and table.header, sorted(columns.fields.items()), options, _rules()))
            salt = hashlib.blake2b(meaning.encode(), digest_size=8).hexdigest()
            workspace.run(_DIGEST, salt=salt, start=table.rows.start, stop=table.rows.stop)
    workspace.run(_MARK_UNCHANGED)


def digests_of(workspace: Workspace, chosen: range) -> list[int | None]:
    """List the digests of a run of the chosen venues. One that only a check-in describes has none."""
    workspace.run(_OF_CHOSEN)
    rows = workspace.run(f"FROM chosen_digests WHERE {IN_PAGE}", start=chosen.start, stop=chosen.stop)
    return [digest for (digest,) in rows]


def count_unchanged(workspace: Workspace) -> int:
    return workspace.value("SELECT count(*) FROM firsts SEMI JOIN unchanged USING (row)")


def lacking(workspace: Workspace, tables: Sequence[Columns], ids: Iterable[Sequence[str]]) -> list[str]:
    """Find which of these pages of ids no venue file has. A rejected row counts, since its venue is not gone."""
    workspace.run("CREATE OR REPLACE TABLE asked (id TEXT)")
    workspace.run("CREATE OR REPLACE TABLE present AS SELECT id FROM venues WHERE rank = 0")
    for page in ids:
        workspace.add("asked", pyarrow.table({"id": page}))
    for columns in tables:
        if columns.is_catalogue and (pointers := [column.pointer for column in columns.fields.get("id", ())]):
            rows = columns.table.rows
            workspace.run(
                f"INSERT INTO present {_IDS_OF_REJECTED}", pointers=pointers, start=rows.start, stop=rows.stop
            )
    return [id_ for (id_,) in workspace.run("FROM asked ANTI JOIN present USING (id) ORDER BY id")]


@cache
def _rules() -> str:
    """Make a digest of the code that reads files."""
    package = Path(__file__).parent
    sources = sorted([*package.rglob("*.py"), *package.with_name("places").glob("*.py")])
    return hashlib.blake2b(b"".join(path.read_bytes() for path in sources)).hexdigest()
