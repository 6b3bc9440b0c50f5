def find_feature_flag(feature_flags, feature_flag_id):
    return next((item for item in feature_flags if item.id == feature_flag_id), None)


def closed_feature_flags(feature_flags):
    return [item for item in feature_flags if item.closed]
