//! Who gets a slot, and in what order.

use super::*;

#[test]
fn a_slot_is_granted_once_it_is_prepared() {
    let mut harness = Harness::loading();
    assert_eq!(harness.ready(), ["prepare 1"]);
    assert_eq!(harness.prepared(1), ["1: granted"]);
}

#[test]
fn a_warm_slot_is_pinned() {
    let mut harness = Harness::free();
    harness.acquire(2, "a");
    assert_eq!(harness.event(slot_prepared(2, true)), ["2: granted slot 0"]);
}

#[test]
fn a_request_queues_while_every_slot_is_taken() {
    assert_eq!(
        Harness::busy().acquire(2, "a"),
        ["2: Queued behind another thread's request"]
    );
}

#[test]
fn a_second_slot_is_used() {
    assert_eq!(Harness::busy_with_slots(2).acquire(2, "a"), ["prepare 2"]);
}

#[test]
fn slots_are_prepared_one_at_a_time() {
    let mut harness = Harness::loading();
    harness.acquire(2, "a");
    assert_eq!(harness.ready_with_slots(2), ["prepare 1"]);
    assert_eq!(harness.prepared(1), ["1: granted", "prepare 2"]);
}

#[test]
fn a_freed_slot_goes_to_the_earliest_request() {
    let mut harness = Harness::busy();
    harness.acquire(2, "a");
    harness.acquire(3, "a");
    assert_eq!(harness.disconnect(1), ["prepare 2"]);
}

#[test]
fn a_client_that_left_during_preparation_gets_no_grant() {
    let mut harness = Harness::free();
    harness.acquire(2, "a");
    harness.disconnect(2);
    assert_eq!(harness.prepared(2), NOTHING);
}

#[test]
fn only_the_holder_of_a_slot_can_report_a_finished_request() {
    let mut harness = Harness::busy();
    assert_eq!(
        harness.request(2, Request::Done(Report::default())),
        NOTHING
    );
    assert_eq!(
        harness.request(1, Request::Done(Report::default())),
        ["finished"]
    );
}
