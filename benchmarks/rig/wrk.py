"""Generates load with `wrk`, which uses so little processor time that it does not slow the server it measures."""

import json
import re
import subprocess
import tempfile
from collections.abc import Sequence

from benchmarks.rig.cara import API_KEY

_SCRIPT = "paths = {%s}\nrequest = function() return wrk.format(nil, paths[math.random(#paths)]) end"


def per_second(port: int, paths: Sequence[str], connections: int, seconds: int) -> float:
    """Measure GET requests a second, for paths drawn at random. Raises if any answer has an error status."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(_SCRIPT % ", ".join(map(json.dumps, paths)))
        script.flush()
        load = ["-t1", f"-c{connections}", f"-d{seconds}s", "-s", script.name, "-H", f"Authorization: Bearer {API_KEY}"]
        said = subprocess.check_output(["wrk", *load, f"http://127.0.0.1:{port}"], text=True)
    if "Non-2xx" in said:
        raise RuntimeError(said)
    return float(re.findall(r"Requests/sec:\s+(\S+)", said)[0])
