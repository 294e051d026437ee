"""RecBole's RepeatNet on our split, with its default settings. `benchmarks.training` runs it."""

import json
import sys
import time
from collections import defaultdict
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from recbole.model.sequential_recommender import RepeatNet

LENGTH = 50
BATCH = 256
FIELDS = {
    "USER_ID_FIELD": "user",
    "ITEM_ID_FIELD": "item",
    "LIST_SUFFIX": "_list",
    "ITEM_LIST_LENGTH_FIELD": "length",
    "NEG_PREFIX": "neg_",
}
DEFAULTS = {
    "embedding_size": 64,
    "hidden_size": 64,
    "joint_train": False,
    "dropout_prob": 0.5,
    "MAX_ITEM_LIST_LENGTH": LENGTH,
    "device": "cpu",
}


def main(path: str, seconds: float) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    # RecBole keeps item 0 for padding.
    with np.load(path) as arrays:
        item, start, split, targets = (torch.tensor(arrays[name]) for name in ("venue", "start", "split", "targets"))
    item += 1

    def batch(rows: torch.Tensor) -> dict[str, Any]:
        length = (rows - start[rows]).clamp(max=LENGTH)
        past = (rows - length)[:, None] + torch.arange(LENGTH)
        return {
            "item_list": item[past.clamp(max=len(item) - 1)] * (past < rows[:, None]),
            "length": length,
            "item": item[rows],
        }

    model = RepeatNet(
        defaultdict(lambda: None, FIELDS | DEFAULTS), SimpleNamespace(num=lambda field: int(item.max()) + 1)
    )
    optimizer = torch.optim.Adam(model.parameters(), 0.001)
    train = ((split == 0) & (start < torch.arange(len(item)))).nonzero()[:, 0]
    started = time.process_time()
    seen = 0
    while (spent := time.process_time() - started) < seconds:
        optimizer.zero_grad()
        model.calculate_loss(batch(train[torch.randint(len(train), (BATCH,))])).backward()
        optimizer.step()
        seen += BATCH

    model.eval()
    with torch.no_grad():
        scores = torch.cat([model.full_sort_predict(batch(rows)) for rows in targets.split(BATCH)])
    rank = (scores >= scores.gather(1, item[targets, None])).sum(1)
    accuracy = {"acc@1": (rank == 1).float().mean(), "ndcg@10": ((rank <= 10) / (rank + 1).log2()).mean()}
    print(
        json.dumps(
            {
                "targets/s": round(seen / spent),
                "epochs": round(seen / len(train), 2),
                **{name: round(float(value), 3) for name, value in accuracy.items()},
            }
        )
    )


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
