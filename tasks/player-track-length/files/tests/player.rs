#[test]
fn seconds_have_two_digits() {
    assert_eq!(player::clock::minutes_and_seconds(61), "1:01");
}

#[test]
fn the_queue_wraps_around() {
    assert_eq!(player::queue::next(2, 3), 0);
}
