const club = require('./club');

function subject(month) {
  return `${club.name} in ${month}`;
}

function recipients(members) {
  return members.map((member) => member.email);
}

module.exports = { subject, recipients };
