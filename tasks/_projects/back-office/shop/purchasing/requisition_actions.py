from dataclasses import replace


def mark_requisition_archived(requisition):
    return replace(requisition, archived=True)


def rename_requisition(requisition, name):
    return replace(requisition, name=name.strip())
