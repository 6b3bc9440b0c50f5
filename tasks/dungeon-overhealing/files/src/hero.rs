pub struct Hero {
    pub health: u32,
    pub max_health: u32,
}
