//! A store follows the loads that it depends on, and no others.

use super::{Experiment, kernel};

const RACE: &str = "Error data-race";

/// Each lane loads its input into `%r0`. After `between`, lane `writer` stores `%r0` over input 5.
fn overwrite(between: &str, writer: u32) -> Experiment {
    let body = format!(
        "ld.global.u32 %r0, [%my_in]; setp.eq.u32 %p0, %t, {writer}; {between}
         @%p0 st.global.u32 [%in+20], %r0;"
    );
    kernel(1, 32, &body)
}

/// A loop that sums `%r0`, from this distance down.
fn tree(shuffle: &str, distance: u32) -> String {
    format!(
        "mov.u32 %r2, {distance};
         STEP: shfl.sync.{shuffle}.b32 %r1, %r0, %r2, 31, -1; add.u32 %r0, %r0, %r1;
         shr.u32 %r2, %r2, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra STEP;"
    )
}

#[test]
fn shuffles_are_followed_lane_by_lane() {
    overwrite(&tree("bfly", 16), 20).clean();
    overwrite(&tree("bfly", 8), 15).clean();
    overwrite(&tree("bfly", 8), 20).finds(RACE);
    overwrite(&tree("down", 16), 0).clean();
    overwrite(&tree("down", 16), 6).finds(RACE);
    overwrite("shfl.sync.idx.b32 %r0, %r0, 5, 31, -1;", 0).clean();
    overwrite("shfl.sync.idx.b32 %r0, %r0, 4, 31, -1;", 0).finds(RACE);
}

#[test]
fn a_value_that_is_replaced_orders_nothing() {
    overwrite(&format!("{} mov.u32 %r0, 1;", tree("bfly", 16)), 0).finds(RACE);
    overwrite(&format!("mov.u32 %r0, 1; {}", tree("bfly", 16)), 0).finds(RACE);
    let passes_along = tree("down", 4).replace("add.u32 %r0, %r0, %r1", "mov.u32 %r0, %r1");
    overwrite(&passes_along, 1).finds(RACE);
}

#[test]
fn a_vote_or_a_redux_depends_on_each_lane_in_it() {
    for (source, is_clean) in [("%r0", true), ("%t", false)] {
        let test = format!("setp.eq.u32 %p1, {source}, 0;");
        for between in [
            format!("redux.sync.add.u32 %r0, {source}, -1;"),
            format!("{test} vote.sync.ballot.b32 %r0, %p1, -1;"),
            format!("{test} vote.sync.any.pred %p1, %p1, -1; @!%p1 bra END;"),
        ] {
            let experiment = overwrite(&between, 0);
            if is_clean { drop(experiment.clean()) } else { experiment.finds(RACE) }
        }
    }
    overwrite("setp.lt.u32 %p1, %t, 4; @%p1 redux.sync.add.u32 %r0, %r0, 15;", 0).finds(RACE);
}

#[test]
fn every_lane_that_loaded_the_element_must_be_heard_from() {
    let fours = |distance| {
        let load = "shr.u32 %r3, %t, 2; mad.wide.u32 %d0, %r3, 4, %in; ld.global.u32 %r0, [%d0];";
        let store = "setp.eq.u32 %p0, %t, 3; @%p0 st.global.u32 [%in], %r0;";
        kernel(1, 32, &format!("{load} {distance} {store}"))
    };
    fours(tree("bfly", 2)).clean();
    for heard in [[0, 1], [0, 2], [1, 2]] {
        let [one, two] = heard.map(|lane| format!("%r0, {lane}, 31, -1;"));
        fours(format!(
            "shfl.sync.idx.b32 %r1, {one} shfl.sync.idx.b32 %r2, {two} add.u32 %r0, %r1, %r2;"
        ))
        .finds(RACE);
    }
}

#[test]
fn another_warps_load_and_a_later_load_still_race() {
    let body = format!(
        "and.b32 %r3, %t, 31; mad.wide.u32 %d0, %r3, 4, %in; ld.global.u32 %r0, [%d0];
         {} setp.eq.u32 %p0, %t, 0; @%p0 st.global.u32 [%in+20], %r0;",
        tree("bfly", 16)
    );
    kernel(1, 64, &body).finds(RACE);
    let then_read = format!(
        "{} @%p0 st.global.u32 [%in+20], %r0; ld.global.u32 %r4, [%my_in]; bra END;",
        tree("bfly", 16)
    );
    overwrite(&then_read, 0).finds(RACE);
}

#[test]
fn a_load_that_is_too_old_to_follow_is_named_as_unchecked() {
    for (shuffles, unchecked) in [(1000, 0), (1100, 1)] {
        let between = format!(
            "mov.u32 %r2, {shuffles};
             AGAIN: shfl.sync.idx.b32 %r0, %r0, 5, 31, -1;
             sub.u32 %r2, %r2, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra AGAIN;"
        );
        let diagnosis = overwrite(&between, 0).run().diagnosis;
        assert_eq!((diagnosis.findings.len(), diagnosis.unchecked.len()), (0, unchecked));
    }
}
