function totalDistance(runs) {
  let total = 0;
  for (let i = 0; i < runs.length; i++) {
    total += runs[i].km;
  }
  return total;
}

module.exports = { totalDistance };
