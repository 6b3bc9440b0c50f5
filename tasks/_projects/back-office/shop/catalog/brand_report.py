from collections import Counter


def count_brands_by_revision(brands):
    return Counter(item.revision for item in brands)
