//! Helpers for the tests of seeded properties.

use std::panic::{self, RefUnwindSafe};

use fastrand::Rng;

/// Runs a check once for each seed, and names the seed that fails.
pub fn for_seeds(count: u64, check: impl Fn(&mut Rng) + RefUnwindSafe) {
    for seed in 0..count {
        let result = panic::catch_unwind(|| check(&mut Rng::with_seed(seed)));
        assert!(result.is_ok(), "seed {seed}");
    }
}

/// Joins up to `most` parts, each picked at random.
pub fn random_text(rng: &mut Rng, parts: &[&str], most: usize) -> String {
    let count = rng.usize(..=most);
    (0..count).map(|_| *rng.choice(parts).unwrap()).collect()
}
