MAX_NAME_LENGTH = 120


def validate_inspection(inspection):
    if not 0 < len(inspection.name) <= MAX_NAME_LENGTH:
        raise ValueError("bad inspection name")
