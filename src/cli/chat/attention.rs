//! Calls a user back who has looked away from a slow model.

use std::time::Duration;

use crate::cli::output;
use crate::text;

/// A turn that has taken this long is announced when it ends.
pub const LONG_TURN: Duration = Duration::from_secs(15);

/// Rings the bell, and sends the desktop notice that many terminals know as OSC 9.
pub fn call(news: &str) {
    let news = text::one_line(news);
    output::stdout(&format!(
        "\x1b]9;do-something: {}\x1b\\\x07",
        text::clip(&news, 120)
    ));
}
