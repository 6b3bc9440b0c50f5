from collections import Counter


def count_variants_by_region(variants):
    return Counter(item.region for item in variants)
