"""Time, memory and rounds of a default binary study of 5,075 generated patients at 68 sites, in process."""

import resource
import time

from binary_cohorts import binary_study, stop_covid

import wardlink

if __name__ == "__main__":
    table = stop_covid()
    wall, cpu = time.perf_counter(), time.process_time()
    results = wardlink.simulate(binary_study(table, cross_site=False), table, site_column="site").results
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{wall:.0f} s ({cpu:.0f} s of CPU), peak {peak:.0f} MB, {results['rounds']} rounds")
