//! What does and does not order two accesses.

use super::{Experiment, kernel};

/// Thread 0 writes a slot, and after `between` thread `reader` reads it.
fn handover(reader: u32, between: &str, qualifier: &str) -> Experiment {
    let body = format!(
        "setp.eq.u32 %p0, %t, 0; @%p0 st{qualifier}.shared.u32 [%slots], 9; {between}
         setp.eq.u32 %p1, %t, {reader}; @%p1 ld{qualifier}.shared.u32 %r0, [%slots]; @%p1 st.global.u32 [%out], %r0;"
    );
    kernel(1, 64, &body)
}

/// Each block publishes its number, and the last to take a ticket reads block 1's.
fn last_block(fence: &str, scope: &str) -> Experiment {
    let body = format!(
        "mad.wide.u32 %d0, %b, 4, staged; setp.eq.u32 %p1, %t, 0; @%p1 st.global.u32 [%d0], %b; {fence}
         setp.ne.u32 %p0, %t, 39; @%p0 bra END;
         atom.global{scope}.inc.u32 %r0, [tickets], 99; setp.ne.u32 %p0, %r0, 4; @%p0 bra END;
         ld.global.u32 %r1, [staged+4]; st.global.u32 [%out], %r1;"
    );
    kernel(5, 40, &body).after(".global .u32 staged[5]; .global .u32 tickets;")
}

#[test]
fn barriers_order_a_block_and_syncwarp_only_its_lanes() {
    assert_eq!(handover(40, "bar.sync 0;", "").clean(), [9]);
    assert_eq!(handover(1, "bar.warp.sync -1;", "").clean(), [9]);
    handover(40, "bar.warp.sync -1;", "")
        .finds("Error data-race: thread 0 writes `slots[0]` and thread 40 reads it");
}

#[test]
fn partial_masks_order_their_lanes_and_chain() {
    let first = "setp.lt.u32 %p2, %t, 2; @%p2 bar.warp.sync 3;";
    let second = "sub.u32 %r1, %t, 1; setp.lt.u32 %p2, %r1, 2; @%p2 bar.warp.sync 6;";
    assert_eq!(handover(2, &format!("{first} {second}"), "").clean(), [9]);
    handover(2, &format!("{second} {first}"), "").finds("Error data-race");
}

#[test]
fn lockstep_shuffles_and_volatile_order_nothing() {
    handover(1, "", "").finds("Error data-race");
    handover(1, "shfl.sync.idx.b32 %r2, %t, 0, 31, -1;", "").finds("Error data-race");
    handover(1, "", ".volatile").finds("Error warp-sync");
}

#[test]
fn a_race_is_found_under_every_schedule_and_explains_its_junk() {
    for seed in 0..12 {
        handover(40, "", "")
            .schedule(Some(seed))
            .finds("Error data-race: thread 0 writes `slots[0]` and thread 40 reads it");
    }
}

#[test]
fn a_fence_and_an_atomic_order_blocks() {
    assert_eq!(last_block("bar.sync 0; membar.gl;", "").clean(), [1]);
    assert_eq!(last_block("membar.gl; bar.sync 0;", "").clean(), [1]);
    assert_eq!(last_block("bar.sync 0;", ".acq_rel.gpu").clean(), [1]);
    for too_weak in ["bar.sync 0;", "bar.sync 0; membar.cta;", "membar.gl;"] {
        last_block(too_weak, "")
            .finds("Error data-race: block 1 writes `staged[1]` and block 4 reads it");
    }
}

#[test]
fn only_the_holder_of_the_last_ticket_may_reset_the_counter() {
    let reset = |ticket| {
        kernel(
            5,
            1,
            &format!(
                "atom.global.add.u32 %r0, [%out], 1; setp.eq.u32 %p0, %r0, {ticket}; @%p0 st.global.u32 [%out], 0;"
            ),
        )
    };
    assert_eq!(reset(4).clean(), [0]);
    reset(3).finds("Error data-race");
}

#[test]
fn block_scoped_atomics_race_between_blocks() {
    assert_eq!(kernel(1, 64, "red.global.cta.add.u32 [%out], 1;").clean(), [64]);
    kernel(3, 1, "red.global.cta.add.u32 [%out], 1;")
        .finds("Error data-race: 3 blocks atomically update `out[0]`");
}

#[test]
fn clearing_a_total_races_with_adding_to_it() {
    kernel(
        2,
        1,
        "setp.eq.u32 %p0, %b, 0; @%p0 st.global.u32 [%out], 0; red.global.add.u32 [%out], 1;",
    )
    .finds("Error data-race: block 0 writes `out[0]` and block 1 atomically updates it");
}

#[test]
fn a_write_races_with_any_earlier_reader() {
    for writer in [0, 5, 63] {
        let body = format!(
            "ld.global.u32 %r0, [%in]; bar.warp.sync -1; setp.eq.u32 %p0, %t, {writer}; @%p0 st.global.u32 [%in], 1;"
        );
        kernel(1, 64, &body).finds("Error data-race");
    }
}

#[test]
fn storing_the_same_value_is_only_a_warning() {
    kernel(1, 64, "st.global.u32 [%out], 1;").finds("Warning data-race: 64 threads write `out[0]`");
    kernel(1, 64, "st.global.u32 [%out], %t;").finds("Error data-race: 64 threads write `out[0]`");
}

#[test]
fn the_first_guess_of_a_compare_and_swap_loop_is_no_race() {
    let body = "
        ld.global.u32 %r0, [%out];
        RETRY: mov.u32 %r1, %r0; add.u32 %r2, %r1, 2; atom.global.cas.b32 %r0, [%out], %r1, %r2;
        setp.ne.u32 %p0, %r0, %r1; @%p0 bra RETRY;";
    assert_eq!(kernel(3, 40, body).clean(), [240]);
}

#[test]
fn a_look_before_an_atomic_maximum_is_no_race() {
    let looks_then = |update: &str| {
        let look = "ld.global.u32 %r0, [%out]; setp.gt.u32 %p0, %t, %r0;";
        kernel(2, 40, &format!("{look} @%p0 atom.global.{update}, %t;"))
    };
    assert_eq!(looks_then("max.u32 %r1, [%out]").clean(), [39]);
    looks_then("exch.b32 %r1, [%out]").finds("Error data-race");

    let reads_early = "atom.global.max.u32 %r1, [%out], %t; ld.global.u32 %r0, [%out];
        setp.eq.u32 %p0, %t, %r0; @%p0 atom.global.min.u32 %r1, [winner], %t;";
    kernel(1, 40, reads_early).after(".global .u32 winner;").finds("Error data-race");
}

#[test]
fn a_shuffle_passes_on_what_one_lane_has_acquired() {
    let last_warp = |fence: &str| {
        let body = format!(
            "mad.wide.u32 %d0, %b, 4, staged; setp.eq.u32 %p1, %t, 0; mov.u32 %r0, 0;
             @%p1 st.global.u32 [%d0], %b; {fence} @%p1 atom.global.inc.u32 %r0, [tickets], 99;
             shfl.sync.idx.b32 %r0, %r0, 0, 31, -1; setp.ne.u32 %p0, %r0, 2; @%p0 bra END;
             setp.ge.u32 %p0, %t, 3; @%p0 bra END;
             mad.wide.u32 %d0, %t, 4, staged; ld.global.u32 %r1, [%d0]; red.global.add.u32 [%out], %r1;"
        );
        kernel(3, 32, &body).after(".global .u32 staged[3]; .global .u32 tickets;")
    };
    assert_eq!(last_warp("membar.gl;").clean(), [3]);
    last_warp("").finds("Error data-race");
}
