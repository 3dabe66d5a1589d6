"""Each peer is installed from PyPI into an environment of its own, on first use."""

import json
import subprocess
from pathlib import Path

FOLDER = Path(__file__).parent
MUSHROOM_NEEDS = "numpy==1.24.4 scipy==1.15.2 scikit-learn==1.6.1 matplotlib joblib tqdm pygame"
PEERS = {
    "mushroom": (
        "3.11",
        "torch==2.13.0",
        "--no-deps mushroom-rl==1.10.2",
        f"{MUSHROOM_NEEDS} opencv-python-headless<4.12",
    ),
    "rlpy": ("3.8", "numpy==1.23.5 rlpy3==2.0.0"),
    "d3rlpy": ("3.11", "torch==2.13.0", "d3rlpy==2.8.1"),
    "econml": ("3.11", "econml==0.17.0"),
}


def run_peer(name, *arguments):
    """Run a peer, and return the JSON on its last line."""
    return json.loads(subprocess.check_output(peer_command(name, *arguments)).splitlines()[-1])


def peer_command(name, *arguments):
    """Return the command that runs `peers/time_NAME.py`."""
    (version, *installs), home = PEERS[name], FOLDER / ".peers" / name
    python = home / "bin/python"
    if not (home / "installed").exists():
        subprocess.run(
            ["uv", "venv", "--no-project", "--clear", "--seed", "--python", version, home],
            check=True,
        )
        for packages in installs:
            subprocess.run([python, "-m", "pip", "install", "-q", *packages.split()], check=True)
        (home / "installed").touch()
    return [python, FOLDER / "peers" / f"time_{name}.py", *map(str, arguments)]
