"""Small catalogues for tests that need no service."""

import numpy as np

from ml.catalogue.catalogue import Catalogue
from ml.places.venue_fields import FIELD_NAMES


def catalogue_of(venues):
    """Make a catalogue of venues in New York, each given as a dictionary of its fields."""
    usual = {"lat": 40.75, "lon": -73.99, "active": True, "timezone": "America/New_York"}
    rows = [usual | {"id": f"v{at}"} | venue for at, venue in enumerate(venues)]
    return Catalogue().edited(np.arange(len(rows)), {name: [row.get(name) for row in rows] for name in FIELD_NAMES})
