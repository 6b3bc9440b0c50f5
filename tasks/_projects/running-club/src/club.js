module.exports = { name: 'River Runners', podiumSize: 3, lapMetres: 400 };
