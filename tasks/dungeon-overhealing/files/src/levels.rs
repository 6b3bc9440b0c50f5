pub fn level(experience: u32) -> u32 {
    experience / 100 + 1
}
