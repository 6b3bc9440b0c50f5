def find_avatar(avatars, avatar_id):
    return next((item for item in avatars if item.id == avatar_id), None)


def archived_avatars(avatars):
    return [item for item in avatars if item.archived]
