//! Sizes, times and digests as people and file names need them.

use std::time::Duration;

use sha2::{Digest, Sha256};

/// The bytes in a mebibyte.
pub const MIB: u64 = 1 << 20;
/// The bytes in a gibibyte.
pub const GIB: u64 = 1 << 30;

const KB: u64 = 1000;
const MB: u64 = 1000 * KB;
const GB: u64 = 1000 * MB;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;

const DIGEST_DIGITS: usize = 16;

/// A size in decimal units, as model hubs state them.
pub fn size(bytes: u64) -> String {
    match bytes {
        GB.. => format!("{:.1} GB", bytes as f64 / GB as f64),
        MB.. => format!("{:.0} MB", bytes as f64 / MB as f64),
        _ => format!("{} kB", bytes.div_ceil(KB)),
    }
}

/// A duration in its two largest units, down to whole seconds.
pub fn time(duration: Duration) -> String {
    let seconds = duration.as_secs();
    match seconds {
        HOUR.. => format!("{} h {} min", seconds / HOUR, seconds % HOUR / MINUTE),
        MINUTE.. => format!("{} min {} s", seconds / MINUTE, seconds % MINUTE),
        _ => format!("{seconds} s"),
    }
}

/// The first 16 hex digits of a SHA-256. Stored files depend on this staying as it is.
pub fn digest(data: impl AsRef<[u8]>) -> String {
    let hex = format!("{:x}", Sha256::digest(data));
    hex[..DIGEST_DIGITS].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_uses_the_largest_decimal_unit() {
        assert_eq!(
            [999_000, MB, 143_400_000, GB, GIB].map(size),
            ["999 kB", "1 MB", "143 MB", "1.0 GB", "1.1 GB"]
        );
    }

    #[test]
    fn only_an_empty_file_has_size_zero() {
        assert_eq!([0, 1].map(size), ["0 kB", "1 kB"]);
    }

    #[test]
    fn a_time_uses_its_two_largest_units() {
        let shown = [59, 60, 3599, 3725].map(Duration::from_secs).map(time);
        assert_eq!(shown, ["59 s", "1 min 0 s", "59 min 59 s", "1 h 2 min"]);
    }

    #[test]
    fn the_digest_stays_as_released() {
        assert_eq!(digest("abc"), "ba7816bf8f01cfea");
    }
}
