//! `chat`, driven through a pseudo-terminal.

mod editing;
mod manners;
mod showing;
mod steering;

const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

/// The text as a terminal sends it when it is pasted.
fn paste(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}
