def find_event(events, event_id):
    return next((item for item in events if item.id == event_id), None)


def closed_events(events):
    return [item for item in events if item.closed]
