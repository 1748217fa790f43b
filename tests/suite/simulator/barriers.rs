//! Threads that meet at one barrier from two instructions.

use super::{Experiment, kernel};

const SPLIT: &str = "Error barrier-divergence: the threads of block 0 wait at different barriers";
/// Which threads write: whole warps, part of one warp, and part of every warp.
const WRITERS: [&str; 3] = [
    "setp.lt.u32 %p0, %t, 32;",
    "setp.lt.u32 %p0, %t, 5;",
    "and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0;",
];

/// The `writers` fill their slots and come to `one`. The rest come to `other`, and the last thread
/// then returns slot 0 plus `%r2`.
fn meeting(writers: &str, one: &str, other: &str) -> Experiment {
    let body = format!(
        "mov.u32 %r2, 0; {writers} @!%p0 bra REST; st.shared.u32 [%my_slot], 100; {one}; bra END;
         REST: {other}; setp.ne.u32 %p1, %t, 63; @%p1 bra END;
         ld.shared.u32 %r0, [%slots]; add.u32 %r0, %r0, %r2; st.global.u32 [%out], %r0;"
    );
    kernel(1, 64, &body)
}

#[test]
fn unaligned_barriers_meet_from_anywhere_and_order_accesses() {
    for writers in WRITERS {
        for barrier in ["barrier.sync 0", "barrier.cta.sync 3", "barrier.sync 1, 64"] {
            assert_eq!(meeting(writers, barrier, barrier).clean(), [100], "{writers} {barrier}");
        }
        let arrival = meeting(writers, "barrier.arrive 1, 64", "barrier.sync 1, 64");
        assert_eq!(arrival.clean(), [100], "{writers}");
    }
}

#[test]
fn an_unaligned_vote_counts_the_threads_of_both_instructions() {
    let vote = "barrier.red.popc.u32 %r2, 0, %p0";
    let totals = WRITERS.map(|writers| meeting(writers, vote, vote).clean());
    assert_eq!(totals, [[132], [105], [132]]);
}

#[test]
fn an_aligned_barrier_of_the_whole_block_is_one_instruction() {
    for writers in WRITERS {
        for aligned in ["bar.sync 0", "bar.cta.sync 0", "barrier.sync.aligned 0"] {
            meeting(writers, aligned, aligned).finds(SPLIT);
            meeting(writers, "barrier.sync 0", aligned).finds(SPLIT);
        }
    }
}

#[test]
fn an_aligned_barrier_with_a_count_may_part_warps_but_not_lanes() {
    let [warps, lanes @ ..] =
        WRITERS.map(|writers| meeting(writers, "bar.sync 1, 64", "bar.sync 1, 64"));
    assert_eq!(warps.clean(), [100]);
    lanes.iter().for_each(|split| split.finds(SPLIT));
}

#[test]
fn unaligned_barriers_must_still_agree_in_name_and_vote() {
    for writers in WRITERS {
        meeting(writers, "barrier.sync 0", "barrier.sync 1").finds("Error hang");
        meeting(writers, "barrier.sync 0", "barrier.red.popc.u32 %r2, 0, %p0").finds(SPLIT);
    }
}
