const { fitInside } = require('./geometry');

function rows(count, columns) {
  return Math.ceil(count / columns);
}

function oldRows(count) {
  return Math.ceil(count / 4);
}

function tile(photo) {
  return fitInside(photo, 240);
}

module.exports = { rows, oldRows, tile };
