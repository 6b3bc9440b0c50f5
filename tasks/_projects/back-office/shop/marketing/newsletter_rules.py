MAX_NAME_LENGTH = 80


def validate_newsletter(newsletter):
    if not 0 < len(newsletter.name) <= MAX_NAME_LENGTH:
        raise ValueError("bad newsletter name")
