from collections import Counter


def count_wishlists_by_priority(wishlists):
    return Counter(item.priority for item in wishlists)
