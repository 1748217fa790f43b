//! The fast paths change nothing. [`Experiment::run`] compares each run with one that has none.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::{IntoParallelIterator, ParallelIterator};
use reduction_lab::engine::checkers::Combine;

use super::{Experiment, kernel};

/// Each thread writes its slot and reads that of `%r1`. Only in block 5 is that another's.
const NEIGHBOUR_IN_ONE_BLOCK: &str = "
    setp.eq.u32 %p0, %b, 5; selp.u32 %r1, 128, 0, %p0; xor.b32 %r1, %r1, %my_slot;
    st.shared.u32 [%my_slot], %t; ld.shared.u32 %r0, [%r1]; red.global.add.u32 [%out], %r0;";

#[test]
fn a_race_in_one_block_is_found_after_others_have_had_none() {
    kernel(5, 64, NEIGHBOUR_IN_ONE_BLOCK).clean();
    kernel(8, 64, NEIGHBOUR_IN_ONE_BLOCK).finds("Error data-race");
}

#[test]
fn so_is_one_in_a_loops_last_turn() {
    let body = "mov.u32 %r2, 0; xor.b32 %r1, %my_slot, 128;
        AGAIN: st.shared.u32 [%my_slot], %r2; setp.lt.u32 %p0, %r2, 6; @%p0 bar.sync 0;
        ld.shared.u32 %r0, [%r1]; bar.sync 0; red.global.add.u32 [%out], %r0;
        add.u32 %r2, %r2, 1; @%p0 bra AGAIN;";
    kernel(3, 64, body).finds("Error data-race");
}

#[test]
fn an_array_that_seems_only_to_be_read_may_be_written_by_way_of_another() {
    let body = "ld.global.u32 %r0, [%in]; setp.eq.u32 %p0, %t, 40;
        selp.b64 %d0, %in, %out, %p0; setp.ge.u32 %p1, %t, 40; @%p1 st.global.u32 [%d0], %t;";
    kernel(1, 41, body).finds("Error data-race");
}

#[test]
fn or_by_way_of_a_pointer_that_is_put_together_from_halves() {
    let body = "setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u64 [%slots], %in; bar.sync 0;
        ld.shared.u32 %r1, [%slots]; ld.shared.u32 %r2, [%slots+4];
        cvt.u64.u32 %d0, %r1; cvt.u64.u32 %d1, %r2; shl.b64 %d1, %d1, 32; add.u64 %d0, %d0, %d1;
        ld.global.u32 %r0, [%in]; setp.eq.u32 %p1, %t, 40; @%p1 st.global.u32 [%d0], %t;";
    kernel(1, 41, body).finds("Error data-race");
}

/// Leaves an index below 64 in `%r4`.
fn random_index(rng: &mut ChaCha8Rng) -> String {
    let by = [1, 2, 16, 32].choose(rng).unwrap();
    let index = match rng.random_range(0..12) {
        0 => format!("mul.lo.u32 %r4, %r7, {by};"),
        1 => format!("div.u32 %r4, %r7, {by};"),
        2 => format!("add.u32 %r4, %r7, {by};"),
        3 => format!("xor.b32 %r4, %r7, {by};"),
        4 => format!("mov.u32 %r4, {by};"),
        5 => "mov.u32 %r4, %tid.x;".into(),
        6 => "mov.u32 %r4, %tid.y;".into(),
        7 => "shr.u32 %r4, %b, 2; add.u32 %r4, %r4, %r7;".into(),
        8 => "add.u32 %r4, %r6, %r7;".into(),
        _ => "mov.u32 %r4, %r7;".into(),
    };
    index + " and.b32 %r4, %r4, 63;"
}

/// Values are in `%r0` to `%r2`. `%r6` counts the loop's turns, and `%r7` is the thread's rank.
fn random_statement(rng: &mut ChaCha8Rng) -> String {
    let [to, from] = [0; 2].map(|_| format!("%r{}", rng.random_range(0..3)));
    let gap = [1, 4, 16].choose(rng).unwrap();
    let guards = ["", "", "", "", "@%p0", "@%p1", "@%p2"];
    let (guard, index) = (guards.choose(rng).unwrap(), random_index(rng));
    let shared = format!("{index} mad.lo.u32 %r5, %r4, 4, %slots; {guard}");
    let global = |array| format!("{index} mad.wide.u32 %d0, %r4, 4, {array}; {guard}");
    match rng.random_range(0..20) {
        0..3 => format!("{} ld.global.u32 {to}, [%d0];", global("%in")),
        3..6 => format!("{shared} ld.shared.u32 {to}, [%r5];"),
        6..9 => format!("{shared} st.shared.u32 [%r5], {from};"),
        9 => format!("{shared} red.shared.add.u32 [%r5], {from};"),
        10 => format!("{} red.global.add.u32 [%d0], {from};", global("%out")),
        11 => format!("shfl.sync.bfly.b32 {to}, {from}, {gap}, 31, -1;"),
        12 => format!("shfl.sync.down.b32 {to}, {from}, {gap}, 31, -1;"),
        13 => format!("{guard} max.s32 {to}, {to}, {from};"),
        14..16 => format!("{guard} add.s32 {to}, {to}, {from};"),
        16 => "bar.warp.sync -1;".into(),
        _ => "bar.sync 0;".into(),
    }
}

fn random_kernel(seed: u64) -> Experiment {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let statements: Vec<String> =
        (0..rng.random_range(2..10)).map(|_| random_statement(rng)).collect();
    let start = ["", "st.shared.u32 [%r5], %r0; bar.sync 0;"].choose(rng).unwrap();
    let body = format!(
        "mov.u32 %r7, %tid.y; mov.u32 %r6, %ntid.x; mad.lo.u32 %r7, %r7, %r6, %t;
        mad.wide.u32 %d0, %r7, 4, %in; ld.global.u32 %r0, [%d0]; mov.u32 %r1, 0; mov.u32 %r2, %r0;
        mad.lo.u32 %r5, %r7, 4, %slots; {start}
        setp.lt.u32 %p0, %r7, 20; setp.eq.u32 %p1, %t, 0; setp.eq.u32 %p2, %b, 4; mov.u32 %r6, 0;
        AGAIN: {}
        add.u32 %r6, %r6, 1; setp.lt.u32 %p3, %r6, 3; @%p3 bra AGAIN;
        red.global.add.u32 [%out], %r0;",
        statements.join("\n")
    );
    let block = *[[64, 1, 1], [32, 1, 1], [16, 4, 1], [8, 8, 1]].choose(rng).unwrap();
    let combine = *[Combine::Sum, Combine::Presumed].choose(rng).unwrap();
    let schedule = *[None, None, Some(1), Some(2), Some(3)].choose(rng).unwrap();
    let experiment = Experiment { block, ..kernel(6, 0, &body) };
    experiment.outputs(64).schedule(schedule).reducing(combine, &Vec::from_iter(1..=64), -1)
}

#[test]
fn random_kernels_run_alike_lane_by_lane() {
    const KERNELS: u64 = 600;
    let races = |&seed: &u64| random_kernel(seed).run().findings().concat().contains("data-race");
    let racy = (0..KERNELS).into_par_iter().filter(races).count() as u64;
    assert!((KERNELS / 5..KERNELS * 4 / 5).contains(&racy), "{racy} have a race");
}
