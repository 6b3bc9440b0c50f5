from dataclasses import replace


def mark_permit_archived(permit):
    return replace(permit, archived=True)


def rename_permit(permit, name):
    return replace(permit, name=name.strip())
