"""Python runs this in every process that a test starts, because `tests/conftest.py` puts it on PYTHONPATH."""

import gc

# At the default threshold, collecting garbage takes about a quarter of the time to import CARA or torch.
gc.set_threshold(50_000)
