//! What does and does not order two accesses.

use std::sync::Arc;

use reduction_lab::device::{Device, Kernel, Launch, Simulator, SimulatorOptions};
use reduction_lab::engine::checkers::Correctness;
use reduction_lab::engine::ptx::Module;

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
         membar.gl; ld.global.u32 %r1, [staged+4]; st.global.u32 [%out], %r1;"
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
fn a_shuffle_passes_on_what_one_lane_has_read() {
    let last_warp = |fence: &str| {
        let body = format!(
            "mad.wide.u32 %d0, %b, 4, staged; setp.eq.u32 %p1, %t, 0; mov.u32 %r0, 0;
             @%p1 st.global.u32 [%d0], %b; {fence} @%p1 atom.global.inc.u32 %r0, [tickets], 99;
             shfl.sync.idx.b32 %r0, %r0, 0, 31, -1; setp.ne.u32 %p0, %r0, 2; @%p0 bra END;
             membar.gl; setp.ge.u32 %p0, %t, 3; @%p0 bra END;
             mad.wide.u32 %d0, %t, 4, staged; ld.global.u32 %r1, [%d0]; red.global.add.u32 [%out], %r1;"
        );
        kernel(3, 32, &body).after(".global .u32 staged[3]; .global .u32 tickets;")
    };
    assert_eq!(last_warp("membar.gl;").clean(), [3]);
    last_warp("").finds("Error data-race");
}

/// Block 0 writes `data` and then makes `signal`. Block 1 makes `wait` until `%r0` is set, and then
/// `read`.
fn message(signal: &str, wait: &str, read: &str) -> Experiment {
    let body = format!(
        "setp.ne.u32 %p0, %b, 0; @%p0 bra WAIT; st.global.u32 [data], 9; {signal}; bra END;
         WAIT: {wait}; setp.eq.u32 %p0, %r0, 0; @%p0 bra WAIT;
         {read}.u32 %r1, [data]; st.global.u32 [%out], %r1;"
    );
    kernel(2, 1, &body).after(".global .u32 data; .global .u32 flag; .global .u32 other;")
}

#[test]
fn a_plain_read_needs_an_acquire_of_the_right_scope() {
    let release = "st.release.gpu.global.u32 [flag], 1";
    let poll = "ld.relaxed.gpu.global.u32 %r0, [flag]";
    assert_eq!(message(release, "ld.acquire.gpu.global.u32 %r0, [flag]", "ld.global").clean(), [9]);
    assert_eq!(message(release, poll, "fence.acq_rel.gpu; ld.global").clean(), [9]);
    assert_eq!(message(release, poll, "ld.volatile.global").clean(), [9]);
    for too_weak in ["ld.global", "membar.cta; ld.global", "fence.release.gpu; ld.global"] {
        message(release, poll, too_weak).finds(
            "Error data-race: block 0 writes `data[0]` and block 1 reads it, with no fence on the",
        );
    }
}

#[test]
fn a_releasing_store_releases_nothing_to_another_address() {
    let signal = "st.release.gpu.global.u32 [other], 1; st.relaxed.gpu.global.u32 [flag], 1";
    message(signal, "ld.acquire.gpu.global.u32 %r0, [flag]", "ld.global").finds("Error data-race");
}

#[test]
fn every_warp_that_reads_must_reach_the_barrier_before_a_write() {
    let all_but = |absent: u32, threads: u32| {
        let body = format!(
            "ld.global.u32 %r0, [%in]; shr.u32 %r1, %t, 5; setp.eq.u32 %p0, %r1, {absent};
             @%p0 bra END; bar.sync 1, {threads}; setp.eq.u32 %p0, %t, 0; @%p0 st.global.u32 [%in], 1;"
        );
        kernel(1, 256, &body)
    };
    all_but(8, 256).clean();
    for absent in 1..8 {
        all_but(absent, 224).finds(&format!(
            "Error data-race: thread 0 writes `in[0]` and thread {} reads it",
            32 * absent
        ));
    }
}

#[test]
fn counted_barriers_chain_and_an_arrival_orders_only_what_came_before() {
    let relay = |before: &str, after: &str| {
        let body = format!(
            "shr.u32 %r1, %t, 5; setp.eq.u32 %p0, %t, 0;
             setp.ne.u32 %p1, %r1, 0; @%p1 bra REST; {before} bar.arrive 1, 64; {after} bra END;
             REST: setp.ne.u32 %p1, %r1, 1; @%p1 bra LAST; bar.sync 1, 64; bar.arrive 2, 64; bra END;
             LAST: bar.sync 2, 64; setp.eq.u32 %p1, %t, 64;
             @%p1 ld.shared.u32 %r0, [%slots]; @%p1 st.global.u32 [%out], %r0;"
        );
        kernel(1, 96, &body)
    };
    let write = "@%p0 st.shared.u32 [%slots], 9;";
    assert_eq!(relay(write, "").clean(), [9]);
    relay("", write).finds("Error data-race: thread 0 writes `slots[0]` and thread 64 reads it");
}

#[test]
fn read_only_data_may_not_be_written_in_either_order() {
    let (read, write) = ("ld.global.nc.u32 %r0, [%in];", "st.global.u32 [%in], 1;");
    kernel(1, 1, &format!("{write} {read}")).finds("Error data-race: `in[0]` is read as read-only");
    kernel(1, 1, &format!("{read} {write}"))
        .finds("Warning data-race: `in[0]` is read as read-only");
}

#[test]
fn a_thread_must_wait_for_its_own_copy() {
    let leaving = |groups: u32| {
        let body = format!(
            "cp.async.ca.shared.global [%slots], [%in], 4; cp.async.commit_group;
             cp.async.ca.shared.global [%slots+4], [%in], 4; cp.async.commit_group;
             cp.async.wait_group {groups}; ld.shared.u32 %r0, [%slots]; st.global.u32 [%out], %r0;"
        );
        kernel(1, 1, &body)
    };
    leaving(1).clean();
    leaving(2).finds("Error data-race: `slots[0]` is used before the copy into it is waited for");
}

#[test]
fn whole_warps_race_where_their_rows_overlap_out_of_step() {
    let (read, write) = ("ld.global.u32 %r0, [%my_out];", "st.global.u32 [%my_out], 1;");
    let shifted = ["ld.global.u32 %r1, [%d0];", "st.global.u32 [%d0], 2;"];
    for own in [read, write, &format!("{read} {write}")] {
        for (other, shift) in shifted.into_iter().flat_map(|it| [(it, 0), (it, 1), (it, 32)]) {
            let body = format!("add.u64 %d0, %my_out, {}; {other} {own}", 4 * shift);
            let overlap = kernel(1, 64, &body).outputs(96);
            if shift == 0 || (other, own) == (shifted[0], read) {
                overlap.clean();
            } else {
                overlap.finds("Error data-race");
            }
        }
    }
}

/// Block 0 makes `write`, `fence` and a signal. Block 1 waits for that, and reads `data` into `%r1`.
fn volatile_message(write: &str, fence: &str, then: &str) -> Experiment {
    let body = format!(
        "setp.ne.u32 %p0, %b, 0; @%p0 bra WAIT; {write} {fence} st.volatile.global.u32 [flag], 1; bra END;
         WAIT: ld.volatile.global.u32 %r0, [flag]; setp.eq.u32 %p0, %r0, 0; @%p0 bra WAIT;
         ld.volatile.global.u32 %r1, [data]; {then}"
    );
    kernel(2, 1, &body).after(".global .u32 data; .global .u32 flag;")
}

#[test]
fn volatile_data_needs_a_fence_that_reaches_its_reader() {
    let (store, add) = ("st.volatile.global.u32 [data], 9;", "red.global.add.u32 [data], 9;");
    let copy = "st.global.u32 [%out], %r1;";
    let test = "setp.eq.u32 %p1, %r1, 9; @%p1 st.global.u32 [%out], 9;";
    for (write, then) in [(store, copy), (store, test), (add, copy), (add, test)] {
        assert_eq!(volatile_message(write, "membar.gl;", then).clean(), [9]);
        let narrow = volatile_message(write, "membar.cta;", then).run().findings();
        assert!(
            matches!(&narrow[..], [it] if it.ends_with("no device-wide fence before the signal"))
        );
    }
    volatile_message(store, "", copy).finds("Error data-race");
    volatile_message(store, "", test).finds("Error data-race");
}

#[test]
fn a_flag_may_be_fetched_for_its_block_to_test_but_not_copied_out() {
    let fetches = |then: &str| {
        let body = format!(
            "setp.eq.u32 %p0, %t, 0; @%p0 ld.volatile.global.u32 %r0, [stop]; @%p0 st.shared.u32 [%slots], %r0;
             {then} bar.sync 0; ld.shared.u32 %r1, [%slots]; setp.ne.u32 %p1, %r1, 0; @%p1 bra END;
             setp.eq.and.u32 %p1, %b, 1, %p0; @%p1 st.volatile.global.u32 [stop], 1;"
        );
        kernel(2, 2, &body).outputs(2).after(".global .u32 stop;")
    };
    fetches("").clean();
    let votes =
        "ld.volatile.global.u32 %r0, [%in]; setp.ne.u32 %p0, %r0, 0; bar.red.or.pred %p1, 0, %p0;
        @%p1 bra END; setp.eq.u32 %p1, %b, 1; @%p1 st.volatile.global.u32 [%in], 1;";
    kernel(2, 1, votes).clean();
    fetches("mad.wide.u32 %d0, %b, 4, %out; @%p0 st.global.u32 [%d0], %r0;")
        .finds("Error data-race");
}

#[test]
fn each_kernel_has_a_finding_of_its_own() {
    let entry = |name: &str| {
        format!(
            ".entry {name}() {{ .reg .b32 %t; mov.u32 %t, %tid.x; st.global.u32 [total], %t; ret; }}"
        )
    };
    let text = format!(
        ".version 8.0\n.target sm_75\n.address_size 64\n.global .u32 total; {} {}",
        entry("first"),
        entry("second")
    );
    let module = Arc::new(Module::parse(text).unwrap());
    let mut simulator = Simulator::new(SimulatorOptions::default());
    for name in ["first", "second", "first"] {
        let kernel = Kernel::named(&module, name).unwrap();
        simulator.launch(&Launch::new(&kernel, 1, 2, 0, Vec::new())).unwrap();
    }
    assert_eq!(simulator.finish(&Correctness::Unjudged).findings.len(), 2);
}
