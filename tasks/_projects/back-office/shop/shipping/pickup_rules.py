MAX_NAME_LENGTH = 120


def validate_pickup(pickup):
    if not 0 < len(pickup.name) <= MAX_NAME_LENGTH:
        raise ValueError("bad pickup name")
