from collections import Counter


def count_segments_by_reference(segments):
    return Counter(item.reference for item in segments)
