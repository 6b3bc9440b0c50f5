MIN_LENGTH = 11
RESET_LINK_HOURS = 48


def is_strong(password):
    return len(password) >= MIN_LENGTH and not password.isalpha()
