"""The test split replayed through HTTP: whether strangers' homes are listed, what hiding them costs, and outings."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.rig.cara import Replica, environment, run_cara
from benchmarks.rig.trained import trained_on
from benchmarks.rig.world import write_files
from ml.arrays import Array, top
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import Queries
from ml.evaluation.next_venue import NextVenue
from ml.evaluation.protocol import Dates
from ml.files.load import load_dataset
from ml.models.served import score_artifact
from ml.places.kinds import KINDS, OUTING

K = 10


def main(
    data: Path,
    model: Annotated[Path, typer.Option(help="Where the model of the training split is kept, and reused.")] = Path(
        "model.safetensors"
    ),
) -> None:
    protocol = NextVenue(load_dataset([data]), Dates())
    rows = protocol.data
    catalogue = Catalogue.of(rows.venues)
    is_outing = catalogue.kind < len(OUTING)
    visitors = np.bincount(protocol.split.train.venue[protocol.split.train.first_visit], minlength=len(catalogue))
    vectors = score_artifact(trained_on(protocol, model), rows, Queries.before(rows, protocol.targets))
    ranks: dict[str, list[float]] = defaultdict(list)
    homes: Counter[str] = Counter()

    with tempfile.TemporaryDirectory() as folder:
        env = environment(Path(folder))
        run_cara(env, "import", write_files(protocol.split.data, Path(folder) / "data"), model)
        with Replica(env, "serve", "--no-worker") as replica:
            for row, vector in zip(protocol.targets.tolist(), vectors, strict=True):
                own = np.bincount(rows.venue[rows.bounds[rows.user[row]] : row], minlength=len(catalogue))
                asked = {"user": rows.users.ids[rows.user[row]], "time": rows.time[row]}
                lists = {"all, every venue": top(vector, K), "all, served": _ask(replica, catalogue, **asked)}
                if rows.first_visit[row]:
                    lists["new, every venue"] = top(np.where(own, -np.inf, vector), K)
                    lists["new, served"] = _ask(replica, catalogue, mode="new", **asked)
                if is_outing[rows.venue[row]]:
                    lists["outing, served"] = _ask(replica, catalogue, kind="outing", **asked)
                    # This baseline ranks the user's own outings by their visits, and then the rest by their visitors.
                    lists["outing, counting"] = top(is_outing * (1 + own + visitors / (visitors.max() + 1)), K)
                    lists["outing, served with no kind"] = lists["all, served"]
                for name, listed in lists.items():
                    ranks[name].append(min((np.flatnonzero(listed == rows.venue[row]) + 1).tolist(), default=np.inf))
                    homes[name] += bool(((catalogue.kind[listed] == KINDS.index("home")) & (own[listed] == 0)).any())
                replica.call("POST", "/checkins", {**asked, "venue": catalogue.ids[rows.venue[row]]})

    for name, found in sorted(ranks.items()):
        rank = np.array(found)
        print(
            f"{name:<28} {len(rank):>6,} targets  Acc@1 {np.mean(rank == 1):.4f}  Acc@10 {np.mean(rank <= K):.4f}  "
            f"NDCG@10 {np.mean(1 / np.log2(rank + 1)):.4f}  lists with a stranger's home {homes[name]:,}"
        )


def _ask(replica: Replica, catalogue: Catalogue, **query: Any) -> Array:
    items = replica.call("GET", "/recommendations", reasons=False, log=False, **query)["items"]
    return np.array(catalogue.indices(item["venue"] for item in items), int)


if __name__ == "__main__":
    typer.run(main)
