MAX_NAME_LENGTH = 64


def validate_charge(charge):
    if not 0 < len(charge.name) <= MAX_NAME_LENGTH:
        raise ValueError("bad charge name")
