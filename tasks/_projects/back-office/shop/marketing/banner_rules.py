MAX_NAME_LENGTH = 120


def validate_banner(banner):
    if not 0 < len(banner.name) <= MAX_NAME_LENGTH:
        raise ValueError("bad banner name")
