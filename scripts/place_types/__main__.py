"""Rebuild `ml/places/types/data` from the pinned release: `python -m scripts.place_types ARCHIVE.tgz`."""

import argparse
import gzip
import json
from pathlib import Path
from typing import Any

from ml.places.types.tree import DATA
from scripts.place_types import presets, tables, vocabulary
from scripts.place_types.tables import Node


def build(archive: Path, folder: Path) -> None:
    release = presets.read_release(archive)
    nodes = tables.outline()
    aliases = {alias: [id] for id, others in tables.rows("aliases.txt").items() for alias in others}
    presets.add_presets(nodes, aliases, json.loads(release["dist/presets.min.json"]))
    codes = tables.merchant_codes()
    own = [*tables.words(), *vocabulary.english_words(nodes)]
    named = {*codes.values(), *(ids[0] for ids in aliases.values()), *(word.type for word in own)}
    if unknown := named - nodes.keys():
        raise SystemExit(f"The tables name types that are not in the tree: {', '.join(sorted(unknown))}")

    countries = tables.rows("countries.txt")
    vocabularies = {}
    for language in countries:
        words = [word for word in own if word.language == language]
        vocabularies[language] = vocabulary.vocabulary(presets.translation(release, language), nodes, aliases, words)
    source_labels = vocabulary.vocabulary(presets.translation(release, "en"), nodes, aliases, [])["labels"]
    vocabulary.name_in_english(vocabularies["en"], nodes, source_labels)

    folder.mkdir(exist_ok=True)
    for stale in folder.glob("*.json.gz"):
        stale.unlink()
    (folder / "LICENSE.md").write_bytes(release["LICENSE.md"])
    _write(folder, "tree", {"types": _rows(nodes), "aliases": aliases, "mcc": codes, "countries": [*countries.items()]})
    _write(folder, "index", vocabulary.index(vocabularies, own))
    for language, content in vocabularies.items():
        _write(folder, language, content)


def _rows(nodes: dict[str, Node]) -> list[dict[str, Any]]:
    inherited: dict[str | None, dict[str, str]] = {None: {}}
    rows = []
    for id, node in nodes.items():
        settings = inherited[id] = inherited[node.parent] | node.settings
        rows.append(
            {
                "id": id,
                "parent": node.parent,
                "errand": settings["errand"] == "errand",
                "hours": tables.hours(settings["hours"]),
                "stay": int(settings["stay"]),
                "radius": int(settings["radius"]),
                "at": settings["at"] if id.startswith(("cuisine/", "diet/")) else None,
            }
        )
    return rows


def _write(folder: Path, name: str, content: Any) -> None:
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    # Without a time in the header, the same tables give the same bytes.
    (folder / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), compresslevel=6, mtime=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, help=f"the file that `npm pack {presets.RELEASE}` writes")
    build(parser.parse_args().archive, DATA)
