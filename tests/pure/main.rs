//! The pure modules: tables of cases, and seeded properties.

mod edits;
mod history;
mod output;
mod stream;

/// Runs a check once for each seed, and names the seed that fails.
fn for_seeds(count: u64, check: impl Fn(&mut fastrand::Rng) + std::panic::RefUnwindSafe) {
    for seed in 0..count {
        assert!(std::panic::catch_unwind(|| check(&mut fastrand::Rng::with_seed(seed))).is_ok(), "seed {seed}");
    }
}

fn soup(rng: &mut fastrand::Rng, parts: &[&str], most: usize) -> String {
    (0..rng.usize(..=most)).map(|_| *rng.choice(parts).unwrap()).collect()
}
