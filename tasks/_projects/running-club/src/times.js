const club = require('./club');

// Times are in seconds.
function fastestTimes(times) {
  return [...times].sort((a, b) => a - b).slice(0, club.podiumSize);
}

module.exports = { fastestTimes };
