pub mod combat;
pub mod hero;
pub mod levels;
pub mod loot;
pub mod potions;
