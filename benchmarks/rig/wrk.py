"""Load from `wrk`, which takes too little of the processor to slow the faster side down."""

import json
import re
import subprocess
import tempfile
from collections.abc import Sequence

from benchmarks.rig.cara import API_KEY

_SCRIPT = "paths = {%s}\nrequest = function() return wrk.format(nil, paths[math.random(#paths)]) end"


def per_second(port: int, paths: Sequence[str], connections: int, seconds: int) -> float:
    """Of GET requests for paths drawn at random. Any failure ends the run."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(_SCRIPT % ", ".join(map(json.dumps, paths)))
        script.flush()
        load = ["-t1", f"-c{connections}", f"-d{seconds}s", "-s", script.name, "-H", f"Authorization: Bearer {API_KEY}"]
        said = subprocess.check_output(["wrk", *load, f"http://127.0.0.1:{port}"], text=True)
    if "Non-2xx" in said:
        raise RuntimeError(said)
    return float(re.findall(r"Requests/sec:\s+(\S+)", said)[0])
