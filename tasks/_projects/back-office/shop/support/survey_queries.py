def find_survey(surveys, survey_id):
    return next((item for item in surveys if item.id == survey_id), None)


def archived_surveys(surveys):
    return [item for item in surveys if item.archived]
