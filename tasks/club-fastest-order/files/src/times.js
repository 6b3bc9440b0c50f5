const club = require('./club');

// Times are in seconds.
function fastestTimes(times) {
  return [...times].sort().slice(0, club.podiumSize);
}

module.exports = { fastestTimes };
