"""The catalogue and the model version that this replica serves."""

import threading
import time
from dataclasses import dataclass, replace
from functools import cached_property

import structlog

from app.db.database import Database
from app.models import store
from app.state.store import Head, read_head
from app.venues.catalogue import Catalogue, catch_up
from ml.arrays import Array
from ml.errors import ModelFormatError
from ml.serving.loading import load_scorer
from ml.serving.scorer import Scorer
from ml.serving.state import UserState

RETRY_REFUSED_S = 60

log = structlog.get_logger()


@dataclass(frozen=True)
class View:
    """One edition and one model version. A request keeps its view to the end, whatever is switched meanwhile."""

    catalogue: Catalogue
    version: str | None = None
    scorer: Scorer | None = None

    @cached_property
    def empty_state(self) -> UserState:
        return UserState.empty(self.scorer.cell.size if self.scorer else 0)

    def advance(self, state: UserState, visits: Array) -> UserState:
        return self.scorer.advance(state, visits) if self.scorer else state.after(visits, state.hidden)

    def on(self, catalogue: Catalogue) -> "View":
        if catalogue is self.catalogue:
            return self
        return replace(self, catalogue=catalogue, scorer=self.scorer and self.scorer.rebound(catalogue))


class Live:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.latest = View(Catalogue.empty())
        # Why the active version is not being served, if it is not.
        self.refusal: str | None = None
        self._refused: tuple[str | None, float] = None, 0.0
        self._editing = threading.Lock()
        self._loading = threading.Lock()

    def view(self, head: Head) -> View:
        """A view with every venue edit that `head` saw."""
        if not self._has_edition(head):
            with self._editing:
                if not self._has_edition(head):
                    self.latest = self.latest.on(self.database.snapshot(catch_up, self.latest.catalogue))
        if head.model == self.latest.version:
            self.refusal = None
        # The request that first sees a new version loads it. Meanwhile the others are served by the old one, and say
        # so.
        elif not self._is_refused(head.model) and self._loading.acquire(blocking=False):
            try:
                self._switch()
            finally:
                self._loading.release()
        return self.latest

    def refresh(self) -> View:
        return self.view(self.database.read(read_head, None))

    def activate(self, version: str) -> None:
        """Make a version the active one everywhere, once it has loaded here."""
        self.refresh()
        with self._loading:
            loaded = self._load(version)
            self.database.write(store.activate, version)
            self._install(loaded)

    def _has_edition(self, head: Head) -> bool:
        return self.latest.catalogue.token == head.edition_token

    def _is_refused(self, version: str | None) -> bool:
        return version == self._refused[0] and time.monotonic() < self._refused[1]

    def _switch(self) -> None:
        # The caller's head may be older than the switch that another request has just made.
        version = self.database.read(read_head, None).model
        if version != self.latest.version:
            try:
                self._install(self._load(version) if version else View(self.latest.catalogue))
            except ModelFormatError as error:
                self.refusal = str(error)
                self._refused = (version, time.monotonic() + RETRY_REFUSED_S)
                log.error("model refused", reason=self.refusal)

    def _load(self, version: str) -> View:
        catalogue = self.latest.catalogue
        with store.refusing(version):
            return View(catalogue, version, load_scorer(self.database.snapshot(store.load, version), catalogue))

    def _install(self, view: View) -> None:
        with self._editing:
            self.latest = view.on(self.latest.catalogue)
            self.refusal = None
        log.info("model switched", model=view.version)
