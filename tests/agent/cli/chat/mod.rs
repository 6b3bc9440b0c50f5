//! `chat`, driven through a pseudo-terminal.

mod editing;
mod manners;
mod showing;
mod steering;

const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
