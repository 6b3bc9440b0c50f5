function totalDistance(runs) {
  let total = 0;
  for (let i = 1; i < runs.length; i++) {
    total += runs[i].km;
  }
  return total;
}

module.exports = { totalDistance };
