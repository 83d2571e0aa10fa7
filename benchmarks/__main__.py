"""`make bench`: every benchmark, each in a process of its own."""

import argparse
import subprocess
import sys

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--shakespeare", help="Tiny Shakespeare, for the training benchmark")
path = parser.parse_args().shakespeare
runs = [
    ["engine_speed"],
    ["generation"],
    ["explain"],
    ["lora"],
    ["browser_speed"],
    ["first_visit"],
    ["story"],
    ["wide"],
    ["labs"],
    ["load"],
    ["hall"],
    ["training_crowd"],
    *([["training", path]] if path else []),
]
for name, *arguments in runs:
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
    print(flush=True)
if not path:
    print("Training was not timed. Add FLAGS='--shakespeare PATH'.")
