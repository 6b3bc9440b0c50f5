from dataclasses import replace


def mark_migration_flagged(migration):
    return replace(migration, flagged=True)


def rename_migration(migration, name):
    return replace(migration, name=name.strip())
