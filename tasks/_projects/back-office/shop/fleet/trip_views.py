def trip_heading(trip):
    return f"Trip {trip.id}: {trip.name}"


def trips_by_revision(trips):
    return sorted(trips, key=lambda item: item.revision)
