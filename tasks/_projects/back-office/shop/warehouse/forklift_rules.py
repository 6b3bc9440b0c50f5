MAX_NAME_LENGTH = 40


def validate_forklift(forklift):
    if not 0 < len(forklift.name) <= MAX_NAME_LENGTH:
        raise ValueError("bad forklift name")
