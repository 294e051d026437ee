"""Learning signal weights: the logits for each type of event that best explain the check-ins that followed it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import optimize, special

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.datasets import shards
from ml.datasets.dataset import Dataset, Queries, sample_rows
from ml.models.served import requests
from ml.recommend.personalise import weigh
from ml.serving.artifact import Artifact
from ml.serving.preferences import DEFAULT_SIGNAL_WEIGHTS, Event, Preferences, signals_of
from ml.serving.registry import load_scorer
from ml.serving.scorer import Candidates, Request, Scorer
from ml.settings import Run

# Each user's events in order of time, by the user's index.
Events = Mapping[int, Sequence[Event]]
# A stated like has no time, so nothing tells which check-ins came after it.
SIGNALS = [name for name in DEFAULT_SIGNAL_WEIGHTS if name != "like"]
TARGETS = 1_500
NEGATIVES = 200
LATEST_EVENTS = 500
# A signal keeps its default unless this many of the sampled check-ins, by this many users, came after one.
FEWEST_TARGETS = 200
FEWEST_USERS = 20
# A save always raises and a low rating always lowers, whatever the data says: users expect to be heard.
SMALLEST_WEIGHTS = np.array([0.1, 0.02])
# The standard deviation of a Gaussian prior around the default weights.
PRIOR_SPREAD = 1.0


def learn_signal_weights(artifact: Artifact, data: Dataset, events: Events, run: Run) -> dict[str, list[float]]:
    """Fit `SignalWeights` for each signal that has enough events, by a sampled softmax over later check-ins."""
    if len(data) > shards.ROUND_ROWS:
        data, events = _sample(data, events)
    first_event = np.full(len(data.users), np.inf)
    first_event[list(events)] = [own[0].time for own in events.values()]
    rows = sample_rows(np.flatnonzero((data.time > first_event[data.user]) & ~data.opens_history), TARGETS)
    if len(rows) < FEWEST_TARGETS:
        return {}
    scorer = load_scorer(artifact, Catalogue.of(data.venues))
    choices = list(_choices(scorer, data, rows, events, run))
    base = np.array([logits for logits, _ in choices])
    evidence = np.array([values for _, values in choices])  # [targets, 1 + NEGATIVES, SIGNALS * 2]
    default = np.array([DEFAULT_SIGNAL_WEIGHTS[name] for name in SIGNALS]).ravel()

    def loss(weights: Array) -> tuple[float, Array]:
        log_chance = special.log_softmax(base + evidence @ weights, 1)
        expected = np.einsum("tv,tvs->s", np.exp(log_chance), evidence)
        from_default = (weights - default) / PRIOR_SPREAD
        return from_default @ from_default / 2 - log_chance[:, 0].sum(), expected - evidence[:, 0].sum(
            0
        ) + from_default / PRIOR_SPREAD

    least = np.tile(SMALLEST_WEIGHTS, len(SIGNALS))
    bounds = [(low, None) if sign > 0 else (None, -low) for low, sign in zip(least, default, strict=True)]
    found = optimize.minimize(loss, default, jac=True, bounds=bounds).x.reshape(-1, 2)
    followed: Any = evidence.any(1).reshape(len(rows), -1, 2).any(2)
    return {
        name: weights.round(3).tolist()
        for name, weights, after in zip(SIGNALS, found, followed.T, strict=True)
        if after.sum() >= FEWEST_TARGETS and len(np.unique(data.user[rows[after]])) >= FEWEST_USERS
    }


def _sample(data: Dataset, events: Events) -> tuple[Dataset, Events]:
    """Sample users who have events, up to about one round of check-ins."""
    users = np.random.default_rng(0).permutation(sorted(events))
    lengths = data.bounds[users + 1] - data.bounds[users]
    users = np.sort(users[lengths.cumsum() - lengths < shards.ROUND_ROWS])
    return data.of_users(users), dict(enumerate(events[user] for user in users.tolist()))


def _choices(scorer: Scorer, data: Dataset, rows: Array, events: Events, run: Run) -> Iterator[tuple[Array, Array]]:
    random = np.random.default_rng(run.seed)
    for done, (row, request) in enumerate(zip(rows, requests(scorer, data, Queries.before(data, rows)), strict=True)):
        run.progress(done / len(rows), "weighing events")
        earlier = [event for event in events[data.user[row]] if event.time < request.time][-LATEST_EVENTS:]
        request = replace(request, preferences=Preferences(signals_of(earlier, request.state.recent, request.time)))
        yield _choice(scorer, request, int(data.venue[row]), random)


def _choice(scorer: Scorer, request: Request, target: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Return the logits, corrected for sampling, and the signal evidence of the target and sampled negatives."""
    signalled = [venue for venues in request.preferences.signals.values() for venue in venues]
    needed = np.zeros(len(scorer.catalogue), bool)
    needed[[target, *signalled]] = True
    scored = scorer.score(request, Candidates(scorer.catalogue.active, (needed,)))
    chance = special.softmax(scored.logits.astype(float))
    # The model alone would rarely draw the venues with a signal, which are the ones that inform the weights.
    proposal = chance + np.isin(scored.venues, signalled) / max(len(signalled), 1)
    proposal /= proposal.sum()
    negatives = random.choice(len(chance), NEGATIVES, p=proposal)
    chosen = np.append(scored.venues.searchsorted(target), negatives)
    logits = scored.logits[chosen] - np.append(0, np.log(NEGATIVES * proposal[negatives]))
    logits[1:][negatives == chosen[0]] = -np.inf

    distinct, place = np.unique(scored.venues[chosen], return_inverse=True)
    evidence = weigh(scorer, request, distinct)
    nothing = np.zeros((2, len(distinct)))
    values = np.concatenate([evidence[name][:2] if name in evidence else nothing for name in SIGNALS])
    return logits, values.T[place]
