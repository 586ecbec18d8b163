import time


def measurer(wait, rounds=7):
    """Returns what prints the time of each round, after one to warm up, divided by count."""
    def measure(name, count, once):
        for i in range(rounds + 1):
            wait()
            began = time.perf_counter()
            result = once()
            wait()
            if i > 0:
                print(f"{name}\t{(time.perf_counter() - began) / count}")
        return result
    return measure
