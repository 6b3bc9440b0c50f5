from collections import Counter


def count_assets_by_reference(assets):
    return Counter(item.reference for item in assets)
