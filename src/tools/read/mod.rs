//! Reading: `read_file`, and `read_code` for a weak model.

pub mod image;
pub mod page;
pub mod read_code;
pub mod read_file;
pub mod unreadable;
