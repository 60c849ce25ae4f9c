"""Usage: python place.py LISTING ...   moves the files that it lists from beside it into the run.

It imports nothing of benchgrid, since the run is without those files until it has finished.
"""

import json
import os
import sys
from pathlib import Path

_DERIVED = ("results/*.parquet", "results/envs/*.yaml")

if __name__ == "__main__":
    listing = Path(sys.argv[1])
    made = list(map(Path, json.loads(listing.read_bytes())))
    for path in made:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.replace(listing.parent / path, path)
        print(path)
    if listing.stem == "results":
        for stale in {path for pattern in _DERIVED for path in Path().glob(pattern)} - set(made):
            stale.unlink()
    # Kept under another name, so that the next run can tell whether they are still whole.
    os.replace(listing, listing.with_suffix(".placed"))
