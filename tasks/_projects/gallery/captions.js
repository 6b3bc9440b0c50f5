exports.caption = (photo) => photo.title || 'Untitled';
