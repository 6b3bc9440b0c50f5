def find_by_email(guests, email):
    """Return the guest with this address, or None."""
    for guest in guests:
        if guest.email == email:
            return guest
    return None
