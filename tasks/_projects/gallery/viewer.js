const { fitInside } = require('./geometry');

exports.enlarge = (photo) => fitInside(photo, 1200);
