const { escapeHtml } = require('./markup');

exports.badge = (user) => `<b>${escapeHtml(user.name)}</b>`;
