exports.secondsPerKm = (run) => Math.round(run.seconds / run.km);
