function fitInside({ width, height }, limit) {
  return { width: limit, height: (height * limit) / width };
}

module.exports = { fitInside };
