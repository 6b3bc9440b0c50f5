from collections import Counter


def count_crates_by_reference(crates):
    return Counter(item.reference for item in crates)
