"""Runs a lorebook-tui command and prints its peak memory, in megabytes, as the last line of standard error."""

import sys

from benchmarks.switches import apply_switch
from lorebook_tui.__main__ import main


def peak_megabytes() -> float:
    if sys.platform == "win32":
        import ctypes

        # PROCESS_MEMORY_COUNTERS as words: the second is the peak working set.
        counters = (ctypes.c_size_t * 9)()
        ctypes.windll.psapi.GetProcessMemoryInfo(ctypes.c_void_p(-1), counters, ctypes.sizeof(counters))
        return float(counters[1]) / 1e6
    if sys.platform == "linux":
        # getrusage would count what the parent held when it started us.
        with open("/proc/self/status", encoding="ascii") as status:  # noqa: PTH123
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


if __name__ == "__main__":
    apply_switch()
    try:
        main()
    finally:
        print(peak_megabytes(), file=sys.stderr)
