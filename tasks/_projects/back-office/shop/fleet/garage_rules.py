MAX_NAME_LENGTH = 40


def validate_garage(garage):
    if not 0 < len(garage.name) <= MAX_NAME_LENGTH:
        raise ValueError("bad garage name")
