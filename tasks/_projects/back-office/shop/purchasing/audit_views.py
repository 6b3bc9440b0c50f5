def audit_heading(audit):
    return f"Audit {audit.id}: {audit.name}"


def audits_by_reference(audits):
    return sorted(audits, key=lambda item: item.reference)
