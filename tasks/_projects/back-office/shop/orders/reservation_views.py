def reservation_heading(reservation):
    return f"Reservation {reservation.id}: {reservation.name}"


def reservations_by_revision(reservations):
    return sorted(reservations, key=lambda item: item.revision)
