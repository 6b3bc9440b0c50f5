function join(name, email) {
  return { name, email, active: true };
}

function leave(member) {
  return { ...member, active: false };
}

module.exports = { join, leave };
