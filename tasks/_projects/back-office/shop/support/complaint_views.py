def complaint_heading(complaint):
    return f"Complaint {complaint.id}: {complaint.name}"


def complaints_by_priority(complaints):
    return sorted(complaints, key=lambda item: item.priority)
