use dungeon::hero::Hero;

#[test]
fn a_potion_heals_up_to_the_maximum() {
    let mut hero = Hero { health: 90, max_health: 100 };
    dungeon::potions::drink(&mut hero);
    assert_eq!(hero.health, 100);
}
