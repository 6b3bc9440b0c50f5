MAX_NAME_LENGTH = 80


def validate_carrier(carrier):
    if not 0 < len(carrier.name) <= MAX_NAME_LENGTH:
        raise ValueError("bad carrier name")
