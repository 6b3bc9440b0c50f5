COLUMNS = ["Name", "Email"]


def guest_line(guest):
    return " | ".join([guest.name, guest.email])


def guest_table(guests):
    return [" | ".join(COLUMNS)] + [guest_line(guest) for guest in guests]
