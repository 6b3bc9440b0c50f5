def fitting_room_heading(fitting_room):
    return f"Fitting room {fitting_room.id}: {fitting_room.name}"


def fitting_rooms_by_owner(fitting_rooms):
    return sorted(fitting_rooms, key=lambda item: item.owner)
