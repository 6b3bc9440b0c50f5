def find_escalation(escalations, escalation_id):
    return next((item for item in escalations if item.id == escalation_id), None)


def closed_escalations(escalations):
    return [item for item in escalations if item.closed]
