def find_kiosk(kiosks, kiosk_id):
    return next((item for item in kiosks if item.id == kiosk_id), None)


def approved_kiosks(kiosks):
    return [item for item in kiosks if item.approved]
