pub fn share(gold: u32, heroes: u32) -> u32 {
    gold / heroes
}
