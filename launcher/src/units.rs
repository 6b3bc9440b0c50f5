//! Sizes, times and digests as people and file names need them.

use std::time::Duration;

use sha2::{Digest, Sha256};

pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

/// Decimal units, as model hubs state them.
pub fn size(bytes: u64) -> String {
    match bytes {
        1_000_000_000.. => format!("{:.1} GB", bytes as f64 / 1e9),
        1_000_000.. => format!("{:.0} MB", bytes as f64 / 1e6),
        _ => format!("{} kB", bytes.div_ceil(1000)),
    }
}

pub fn time(duration: Duration) -> String {
    match duration.as_secs() {
        s @ 3600.. => format!("{} h {} min", s / 3600, s % 3600 / 60),
        s @ 60.. => format!("{} min {} s", s / 60, s % 60),
        s => format!("{s} s"),
    }
}

/// The first 16 hex digits of a SHA-256. Stored files depend on this staying as it is.
pub fn digest(data: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(data))[..16].to_owned()
}
