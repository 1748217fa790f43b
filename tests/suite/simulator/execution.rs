//! Control flow, memory, barriers and shuffles.

use reduction_lab::device::Error;
use reduction_lab::engine::ptx;

use super::kernel;

const FACTORIAL: &str = "
.func (.param .b32 result) factorial(.param .b32 n) {
    .reg .pred %p; .reg .b32 %r<3>;
    ld.param.u32 %r0, [n]; mov.u32 %r1, 1; setp.eq.s32 %p, %r0, 0; @%p bra DONE;
    sub.s32 %r2, %r0, 1;
    { .param .b32 a; .param .b32 r; st.param.b32 [a], %r2; call (r), factorial, (a); ld.param.b32 %r1, [r]; }
    mul.lo.s32 %r1, %r1, %r0;
    DONE: st.param.b32 [result], %r1; ret;
}";

fn factorial_of(argument: &str) -> String {
    format!(
        "{{ .param .b32 a; .param .b32 r; st.param.b32 [a], {argument}; call (r), factorial, (a); ld.param.b32 %r0, [r]; }}
         st.global.u32 [%my_out], %r0;"
    )
}

#[test]
fn lanes_recurse_to_different_depths() {
    assert_eq!(
        kernel(1, 6, &factorial_of("%t")).after(FACTORIAL).outputs(6).clean(),
        [1, 1, 2, 6, 24, 120]
    );
}

#[test]
fn runaway_recursion_overflows_the_stack() {
    kernel(1, 1, &factorial_of("-1"))
        .after(FACTORIAL)
        .finds("Error out-of-bounds: recursion overflows the stack");
}

#[test]
fn barriers_of_different_names_deadlock() {
    kernel(1, 64, "shr.u32 %r0, %t, 5; bar.sync %r0;")
        .finds("Error hang: the threads of block 0 wait at barriers");
}

#[test]
fn a_counted_barrier_waits_for_warps_that_have_exited() {
    kernel(1, 96, "setp.ge.u32 %p0, %t, 64; @%p0 bra END; bar.sync 1, 96;")
        .finds("Error hang: the threads of block 0 wait at barriers");
    kernel(1, 64, "mov.u32 %r0, 48; bar.sync 1, %r0;")
        .finds("Error barrier-divergence: a barrier waits for 48 threads");
}

#[test]
fn an_atomic_on_local_memory_is_undefined() {
    let body = ".local .align 4 .b8 own[4]; st.local.u32 [own], 0;
        mov.u64 %d0, own; cvta.local.u64 %d0, %d0; atom.add.u32 %r0, [%d0], 1;";
    kernel(1, 1, body).finds("Warning out-of-bounds: a thread applies an atomic to a local");
}

#[test]
fn a_kernel_that_tests_an_address_may_rely_on_its_alignment() {
    let after = |test: &str| {
        let body = format!("mov.u32 %r1, words; {test} st.shared.v2.u32 [%r1], {{1, 2}};");
        kernel(1, 1, &body).after(".shared .align 4 .b8 words[8];")
    };
    after("").finds("Warning out-of-bounds: a thread moves 8 bytes of `words` at once");
    after("and.b32 %r0, %r1, 7; setp.ne.u32 %p0, %r0, 0; @%p0 bra END;").clean();
}

#[test]
fn the_lowest_lane_wins_a_contested_address() {
    let outcome = kernel(1, 32, "add.u32 %r0, %t, 7; st.global.u32 [%out], %r0;").run();
    assert_eq!(outcome.output.unwrap(), [7]);
}

#[test]
fn launches_that_cuda_refuses_are_refused() {
    kernel(1, 0, "")
        .finds("Error launch-error: the launch of `kernel` asks for blocks of 0 threads");
    kernel(0, 1, "")
        .finds("Error launch-error: the launch of `kernel` asks for a grid of 0 blocks");
    kernel(1, 1025, "")
        .finds("Error launch-error: the launch of `kernel` asks for 1025 threads a block");
}

#[test]
fn a_grid_past_the_limit_is_refused_without_a_finding() {
    let outcome = kernel(1 << 30, 1024, "").run();
    assert!(matches!(outcome.output, Err(Error::TooLarge(_))));
    assert!(outcome.diagnosis.findings.is_empty());
}

#[test]
fn an_unsupported_instruction_is_refused_only_when_reached() {
    let body = ".loc 1 12 3\n setp.eq.u32 %p0, %t, 1; @%p0 griddepcontrol.wait;";
    assert_eq!(kernel(1, 1, body).clean(), [0]);
    let outcome = kernel(1, 2, body).after(".file 1 \"mine.cu\"").run();
    let Err(Error::Ptx(refusal @ ptx::Error::Unsupported { .. })) = outcome.output else {
        panic!("it ran")
    };
    assert_eq!(
        refusal.to_string(),
        "the simulator does not support `griddepcontrol.wait`, used at mine.cu:12"
    );
    assert!(outcome.diagnosis.findings.is_empty());
}

#[test]
fn stray_accesses_name_their_array() {
    kernel(1, 1, "st.shared.u32 [%slots+256], 1;")
        .finds("Error out-of-bounds: `slots[64]` lies past the end of `slots`");
    kernel(1, 1, "ld.global.u32 %r0, [%in+-4];")
        .finds("Error out-of-bounds: `in[-1]` lies before the start of `in`");
    kernel(1, 1, "st.global.u32 [8], 1;")
        .finds("Error out-of-bounds: a thread writes through a null pointer");
    kernel(1, 1, "ld.global.v2.u32 {%r0, %r1}, [%in+4];")
        .finds("Error out-of-bounds: a thread reads 8 bytes at byte 4");
}

#[test]
fn junk_is_reported_only_when_it_matters() {
    let load = "ld.shared.u32 %r0, [%my_slot];";
    let used = |how: &str| kernel(1, 1, &format!("{load} {how}"));
    used("setp.eq.u32 %p0, %t, 0; selp.u32 %r1, 5, %r0, %p0; st.global.u32 [%out], %r1;").clean();
    used("setp.eq.u32 %p0, %r0, 0; setp.ne.u32 %p1, %t, 0; and.pred %p2, %p0, %p1; @%p2 bra END;")
        .clean();
    used("st.shared.u32 [%my_slot+4], %r0;").clean();
    for how in [
        "st.global.u32 [%out], %r0;",
        "setp.eq.u32 %p0, %r0, 0; @%p0 bra END;",
        "and.b32 %r0, %r0, 7; mad.wide.u32 %d0, %r0, 4, %in; ld.global.u32 %r1, [%d0];",
    ] {
        used(how).finds("Error uninit-read: `slots[0]` is read before anything has written it");
    }
    kernel(1, 1, "st.global.u32 [%out], %r3;").finds("Error uninit-read: a local variable is read");
}

#[test]
fn bytes_of_one_word_are_told_apart() {
    let body = |offset| {
        format!(
            "st.shared.u8 [%slots], 1; ld.shared.u8 %r0, [%slots+{offset}]; st.global.u32 [%out], %r0;"
        )
    };
    assert_eq!(kernel(1, 1, &body(0)).clean(), [1]);
    kernel(1, 1, &body(1)).finds("Error uninit-read: `slots[1]`");
}

#[test]
fn shuffles_meet_across_branches() {
    let body = "
        setp.lt.u32 %p0, %t, 2; @%p0 bra LOW;
        add.u32 %r1, %t, 100; shfl.sync.bfly.b32 %r0, %r1, 2, 31, 15; bra DONE;
        LOW: shfl.sync.bfly.b32 %r0, %t, 2, 31, 15;
        DONE: st.global.u32 [%my_out], %r0;";
    assert_eq!(kernel(1, 4, body).outputs(4).clean(), [102, 103, 0, 1]);
}

#[test]
fn a_value_from_an_absent_lane_matters_only_if_used() {
    let body = |users| {
        format!(
            "shfl.sync.down.b32 %r0, %t, 1, 31, -1; setp.lt.u32 %p0, %t, {users}; @%p0 st.global.u32 [%my_out], %r0;"
        )
    };
    assert_eq!(kernel(1, 3, &body(2)).outputs(3).clean(), [1, 2, 0]);
    kernel(1, 3, &body(3)).outputs(3).finds("Error warp-sync: a shuffle reads lane 3");
}

#[test]
fn wrong_masks_are_named() {
    kernel(1, 4, "bar.warp.sync 7;")
        .finds("Error warp-sync: the mask 0x00000007 leaves out lanes that use it: 3");
    kernel(1, 4, "setp.lt.u32 %p0, %t, 2; @%p0 bar.warp.sync 15; bar.sync 0;")
        .finds("Error warp-sync: the mask 0x0000000f names lanes that never join in: 2, 3");
}

#[test]
fn skipping_a_barrier_is_an_error_unless_the_thread_exits() {
    let skip = "setp.ge.u32 %p0, %t, 40;";
    kernel(1, 64, &format!("{skip} @%p0 bra END; bar.sync 0;"))
        .finds("Warning barrier-divergence: 24 threads of block 0 exit");
    kernel(1, 64, &format!("{skip} @%p0 bra LATER; bar.sync 0; LATER: bar.sync 0;"))
        .finds("Error barrier-divergence: the threads of block 0 wait at different barriers");
}

#[test]
fn no_other_warp_runs_in_the_middle_of_a_vector() {
    // Each block stores a pair of equal numbers, and traps if it ever loads an unequal one.
    let body = "
        st.relaxed.gpu.global.v2.u32 [%out], {%b, %b};
        ld.relaxed.gpu.global.v2.u32 {%r0, %r1}, [%out];
        setp.ne.u32 %p0, %r0, %r1; @%p0 trap;";
    for seed in 1..=6 {
        assert!(kernel(64, 1, body).outputs(2).schedule(Some(seed)).run().output.is_ok(), "{seed}");
    }
}

#[test]
fn a_barrier_counts_votes() {
    let body = "setp.lt.u32 %p0, %t, 45; bar.red.popc.u32 %r0, 0, %p0; setp.eq.u32 %p1, %t, 0; @%p1 st.global.u32 [%out], %r0;";
    assert_eq!(kernel(1, 70, body).clean(), [45]);
}

#[test]
fn printf_formats_its_arguments() {
    // "%d|%5.1f%%\n"
    let before = ".global .b8 format[12] = {37, 100, 124, 37, 53, 46, 49, 102, 37, 37, 10};";
    let body = "
        .local .align 8 .b8 values[16];
        st.local.u32 [values], -3; st.local.f64 [values+8], 2.5; mov.u64 %d0, format; mov.u64 %d1, values;
        { .param .b64 a; .param .b64 b; st.param.b64 [a], %d0; st.param.b64 [b], %d1; call vprintf, (a, b); }";
    assert_eq!(kernel(1, 2, body).after(before).run().diagnosis.printed, "-3|  2.5%\n".repeat(2));
}
