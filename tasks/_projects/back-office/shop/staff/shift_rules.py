MAX_NAME_LENGTH = 40


def validate_shift(shift):
    if not 0 < len(shift.name) <= MAX_NAME_LENGTH:
        raise ValueError("bad shift name")
