from dataclasses import replace


def mark_release_approved(release):
    return replace(release, approved=True)


def rename_release(release, name):
    return replace(release, name=name.strip())
