def find_role(roles, role_id):
    return next((item for item in roles if item.id == role_id), None)


def archived_roles(roles):
    return [item for item in roles if item.archived]
