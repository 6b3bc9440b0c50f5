const { escapeHtml } = require('./markup');
const { clock } = require('./time');

function render(message) {
  console.log('DEBUG', message);
  return `<p>${clock(message.minutes)} ${escapeHtml(message.text)}</p>`;
}

module.exports = { render };
