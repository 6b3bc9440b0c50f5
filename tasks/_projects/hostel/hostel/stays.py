def nights(arrival, departure):
    return (departure - arrival).days


def overlaps(first, second):
    """Whether two (arrival, departure) pairs share a night."""
    return first[0] < second[1] and second[0] < first[1]
