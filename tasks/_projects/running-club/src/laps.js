const club = require('./club');

exports.laps = (km) => (km * 1000) / club.lapMetres;
