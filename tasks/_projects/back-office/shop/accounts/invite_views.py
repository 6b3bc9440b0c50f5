def invite_heading(invite):
    return f"Invite {invite.id}: {invite.name}"


def invites_by_priority(invites):
    return sorted(invites, key=lambda item: item.priority)
