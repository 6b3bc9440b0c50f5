def backup_heading(backup):
    return f"Backup {backup.id}: {backup.name}"


def backups_by_priority(backups):
    return sorted(backups, key=lambda item: item.priority)
