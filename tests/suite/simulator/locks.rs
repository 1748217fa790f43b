//! A lock needs both its fences in every holder, whichever of them comes first.

use super::{Experiment, kernel};

/// How a lock is taken, and how it is given back.
const LOCKS: [(&str, &str); 4] = [
    (
        "TAKE: atom.global.cas.b32 %r0, [lock], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra TAKE;",
        "atom.global.exch.b32 %r2, [lock], 0;",
    ),
    (
        "TAKE: atom.global.exch.b32 %r0, [lock], 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra TAKE;",
        "st.volatile.global.u32 [lock], 0;",
    ),
    (
        "TAKE: atom.global.or.b32 %r0, [lock], 4; setp.ne.u32 %p0, %r0, 0; @%p0 bra TAKE;",
        "red.global.and.b32 [lock], 0;",
    ),
    (
        "atom.global.add.u32 %r3, [tickets], 1;
         TAKE: ld.volatile.global.u32 %r0, [lock]; setp.ne.u32 %p0, %r0, %r3; @%p0 bra TAKE;",
        "add.u32 %r3, %r3, 1; st.volatile.global.u32 [lock], %r3;",
    ),
];
const VARIABLES: &str = ".global .u32 lock; .global .u32 tickets;";
const COUNT: &str =
    "ld.volatile.global.u32 %r1, [%out]; add.u32 %r1, %r1, 1; st.volatile.global.u32 [%out], %r1;";
const FENCE: &str = "membar.gl;";
const RACE: &str = "Error data-race";

/// Two blocks count under a lock. `%p1` holds in the block `odd`.
fn turns((take, give): (&str, &str), odd: u32, after_take: &str, before_give: &str) -> Experiment {
    let body =
        format!("setp.eq.u32 %p1, %b, {odd}; {take} {after_take} {COUNT} {before_give} {give}");
    kernel(2, 1, &body).after(VARIABLES)
}

#[test]
fn each_holder_needs_both_fences() {
    for lock in LOCKS {
        assert_eq!(turns(lock, 0, FENCE, FENCE).clean(), [2]);
        for odd in 0..2 {
            for weak in ["@!%p1 membar.gl;", "@!%p1 membar.gl; @%p1 membar.cta;"] {
                turns(lock, odd, weak, FENCE).finds(RACE);
                turns(lock, odd, FENCE, weak).finds(RACE);
            }
        }
    }
}

#[test]
fn block_fences_will_do_within_a_block() {
    let (take, give) = LOCKS[0];
    let counts = |fence: &str| {
        kernel(1, 40, &format!("{take} {fence} {COUNT} membar.cta; {give}")).after(VARIABLES)
    };
    assert_eq!(counts("membar.cta;").clean(), [40]);
    counts("setp.ne.u32 %p1, %t, 0; @%p1 membar.cta;").finds(RACE);
}

#[test]
fn one_thread_may_take_a_lock_for_its_block() {
    let (take, give) = LOCKS[0];
    let counts = |by_taker: &str, by_all: &str| {
        let body = format!(
            "setp.ne.u32 %p1, %t, 0; @%p1 bra HELD; {take} {by_taker}
             HELD: bar.sync 0; {by_all} setp.ne.u32 %p2, %t, 39; @%p2 bra DONE; {COUNT}
             DONE: bar.sync 0; @%p1 bra END; membar.gl; {give}"
        );
        kernel(3, 40, &body).after(VARIABLES)
    };
    assert_eq!(counts(FENCE, "").clean(), [3]);
    assert_eq!(counts("", FENCE).clean(), [3]);
    counts("", "").finds(RACE);
}

#[test]
fn a_word_that_passes_through_its_values_once_is_a_flag() {
    let take = "add.u32 %r3, %b, %b; add.u32 %r4, %r3, 1;
        TAKE: atom.global.cas.b32 %r0, [lock], %r3, %r4; setp.ne.u32 %p0, %r0, %r3; @%p0 bra TAKE;";
    assert_eq!(turns((take, "red.global.add.u32 [lock], 1;"), 0, "", FENCE).clean(), [2]);
}
