from dataclasses import replace


def mark_manifest_approved(manifest):
    return replace(manifest, approved=True)


def rename_manifest(manifest, name):
    return replace(manifest, name=name.strip())
