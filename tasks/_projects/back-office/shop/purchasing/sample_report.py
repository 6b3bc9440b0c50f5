from collections import Counter


def count_samples_by_priority(samples):
    return Counter(item.priority for item in samples)
