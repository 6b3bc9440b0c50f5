pub fn louder(level: u32) -> u32 {
    (level + 5).min(100)
}
