use crate::hero::Hero;

const HEALING: u32 = 20;

pub fn drink(hero: &mut Hero) {
    hero.health += HEALING;
}
