"""Read OpenStreetMap's editor presets, and add those that are places to the outline."""

import hashlib
import json
import tarfile
from pathlib import Path
from typing import Any

from scripts.place_types.tables import Node

RELEASE = "@openstreetmap/id-tagging-schema@6.19.2"
SHA256 = "c8d410007593ce458f7d38381458f20bf73412f7e2c2c075c147a7f916e95555"

# Every preset with one of these keys is a place. Those that the outline leaves out get this parent.
_PARENT_BY_KEY = {
    "shop": "group/supplies",
    "office": "group/offices",
    "craft": "group/services",
    "healthcare": "group/health",
}
# The presets below these are fittings or shades of meaning, whose names would only match categories by accident.
_UNDIVIDED = (
    "leisure/fitness_station/",
    "leisure/track/athletics/",
    "leisure/pitch/athletics/",
    "amenity/toilets/",
    "amenity/bicycle_parking/",
    "amenity/recycling/",
    "public_transport/platform/",
    "natural/wetland/",
    "natural/water/",
    "historic/memorial/",
    "landuse/military/",
    "leisure/garden/",
    "shop/vacant",
)


def read_release(path: Path) -> dict[str, bytes]:
    """Read the files that the build needs from the archive, by their paths within the package."""
    if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256:
        raise SystemExit(f"{path} is not the pinned release. Get it with: npm pack {RELEASE}")
    files = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.endswith((".min.json", "LICENSE.md")) and (file := archive.extractfile(member)):
                files[member.name.removeprefix("package/")] = file.read()
    return files


def translation(release: dict[str, bytes], language: str) -> dict[str, Any]:
    return json.loads(release[f"dist/translations/{language}.min.json"])[language]["presets"]


def add_presets(nodes: dict[str, Node], aliases: dict[str, list[str]], presets: dict[str, Any]) -> None:
    """Give each preset that is a place a node, or an alias of the nodes that already say the same."""
    for id, preset in sorted(presets.items()):
        if id in nodes or id in aliases or id.startswith(_UNDIVIDED) or preset.get("searchable") is False:
            continue
        above = id.rpartition("/")[0]
        cuisine = f"cuisine/{preset['tags'].get('cuisine')}"
        if above in ("amenity/restaurant", "amenity/fast_food") and cuisine in nodes:
            aliases[id] = [cuisine, above]
        elif above in _PARENT_BY_KEY:
            nodes[id] = Node(id, _PARENT_BY_KEY[above])
        elif above in nodes:
            nodes[id] = Node(id, above)
