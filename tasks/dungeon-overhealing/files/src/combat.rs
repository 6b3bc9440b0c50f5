use crate::hero::Hero;

pub fn hit(hero: &mut Hero, damage: u32) {
    hero.health = hero.health.saturating_sub(damage);
}
