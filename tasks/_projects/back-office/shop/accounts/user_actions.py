from dataclasses import replace


def mark_user_approved(user):
    return replace(user, approved=True)


def rename_user(user, name):
    return replace(user, name=name.strip())
