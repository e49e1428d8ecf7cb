"""python -m benchmarks [FILE ...] [-k WORD] [--without PEER] [--alone]"""

import argparse
import pkgutil
import sys
import warnings
from importlib import import_module

from benchmarks import harness, jobs

FILES = [module.name for module in pkgutil.iter_modules(jobs.__path__)]
FILES.sort(key="scale".__eq__)  # last, since its Dask workers stay up and would slow the rest

parser = argparse.ArgumentParser(description=harness.__doc__.splitlines()[0])
parser.add_argument("files", nargs="*", metavar="FILE", help=f"any of {', '.join(FILES)}")
parser.add_argument("-k", action="append", metavar="WORD", help="only jobs with WORD in their name")
parser.add_argument("--without", action="append", default=[], metavar="PEER", help="skip a peer")
parser.add_argument("--alone", action="store_true", help="skip every peer")
arguments = parser.parse_args()

for file in arguments.files or FILES:
    import_module(f"benchmarks.jobs.{file}")
warnings.simplefilter("ignore")  # peers warn of what the losses will show
met = []
for name, (make, target) in harness.JOBS.items():
    if any(word in name for word in arguments.k or [""]):
        race = make()
        skipped = race.peers if arguments.alone else arguments.without
        race.peers = {peer: call for peer, call in race.peers.items() if peer not in skipped}
        met.append(harness.report(name, race, target, harness.run(race)))
print(f"{sum(met)} of {len(met)} jobs met their targets")
sys.exit(not all(met))
