"""Every kind of row that a history has. Merging two users goes through this list."""

from typing import Any

from app.history.checkins.store import CHECKINS
from app.history.events.store import EVENTS
from app.history.rows import RowStore

ROW_STORES: tuple[RowStore[Any], ...] = (CHECKINS, EVENTS)
