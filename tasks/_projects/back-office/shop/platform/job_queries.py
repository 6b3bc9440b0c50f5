def find_job(jobs, job_id):
    return next((item for item in jobs if item.id == job_id), None)


def flagged_jobs(jobs):
    return [item for item in jobs if item.flagged]
