"""What each model in the registry is, for the reader of a report who has not seen the manual."""

DESCRIPTIONS = {
    "cara-plus": "CARA's main model: a recurrent network over the user's check-ins, with features of their habits, "
    "of distance and of the crowd.",
    "cara": "The model of the CARA paper: a recurrent network whose gates read the time, the gap and the distance.",
    "cara-no-attention": "The paper's model, with its attention gate held at one half.",
    "cara-no-time": "The paper's model, with its gate for the time between check-ins held open.",
    "cara-no-distance": "The paper's model, with its gate for the distance between check-ins held open.",
    "cara-geo": "The paper's model, trained against nearby unvisited venues as GeoBPR is.",
    "rnn": "A plain recurrent network (GRU) over the user's venues, with no context.",
    "timegru": "A GRU with a gate for the time since the previous check-in.",
    "stgru": "A GRU whose input is transformed by the gap and the distance, after ST-RNN.",
    "cagru": "A GRU whose matrices are picked by the calendar and the gap, after CA-RNN.",
    "cgru": "A GRU that takes the context as further input to its gates.",
    "latentcross": "A GRU whose state is multiplied by an embedding of the context.",
    "mf": "Matrix factorisation of users and venues, by squared error.",
    "bpr": "Matrix factorisation that learns to rank visited venues over unvisited ones.",
    "geobpr": "BPR that also ranks a visited venue's unvisited neighbours over distant venues.",
    "stellar": "Factorisation of the user, the previous venue and the time, weighted by the gap.",
    "neumf": "Neural matrix factorisation: a product of user and venue vectors, beside a small network.",
    "drcf": "Factorisation of users and venues, with a recurrent network over the last five venues.",
    "fallback": "The starter: a small model that ships with CARA, and answers until an installation has trained "
    "its own. It counts this data's crowd, but is not trained on it.",
    "random": "A baseline: venues in random order.",
    "pop": "A baseline: venues by their number of distinct visitors, the same for everyone.",
    "training": "A baseline: only the user's own venues, by how often they went.",
    "avgdis": "A baseline: venues by nearness to the midpoint of the user's venues.",
    "avgdis-freq": "A baseline: venues by nearness to the midpoint of the user's check-ins.",
    "pgn": "The sum of popularity, nearness to the user's midpoint, and what similar users visit.",
    "ub": "User neighbours: the venues that similar users visit.",
    "ib": "Item neighbours: venues that share visitors with the user's own.",
    "hkv": "Matrix factorisation weighted by the number of visits, after Hu, Koren and Volinsky.",
    "irenmf": "Weighted matrix factorisation that blends each venue with its nearest neighbours and its region.",
    "irenmf-freq": "IRenMF, with venues weighted by the user's number of visits.",
    "test-order": "A skyline, not a rival: it reads the answers, and lists them in the order of the visits.",
    "test-inv-order": "A skyline, not a rival: it reads the answers, and lists them in reverse order.",
}


def describe_model(label: str) -> str:
    """Describe a model by its label, which may have settings after the name, as in `cara:dimensions=32`."""
    name, *settings = label.split(":")
    description = DESCRIPTIONS.get(name, "A model that was added to this installation.")
    return f"{description} Run with {', '.join(settings)}." if settings else description
