from collections import Counter


def count_parcels_by_reference(parcels):
    return Counter(item.reference for item in parcels)
