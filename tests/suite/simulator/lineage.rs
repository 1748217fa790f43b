//! Which inputs reach the result, and what else does.

use reduction_lab::engine::checkers::Combine;

use super::{Experiment, kernel};

/// One thread, with the first four inputs in `%r0` to `%r3`, leaves its result in `%r0`.
fn alone(combine: Combine, input: [i32; 4], expected: i32, body: &str) -> Experiment {
    let body = format!(
        "ld.global.v4.u32 {{%r0, %r1, %r2, %r3}}, [%in]; {body} st.global.u32 [%out], %r0;"
    );
    kernel(1, 1, &body).reducing(combine, &input, expected)
}

const SUM: &str = "add.s32 %r0, %r0, %r1; add.s32 %r2, %r2, %r3; add.s32 %r0, %r0, %r2;";

#[test]
fn a_sum_counts_each_input() {
    let sum = |body: &str| alone(Combine::Sum, [1, 2, 4, 8], 15, body);
    sum(SUM).clean();
    sum(&format!("{SUM} add.s32 %r0, %r0, %r1; sub.s32 %r0, %r0, %r1;")).clean();
    sum(&format!("{SUM} mad.lo.s32 %r0, %r1, 0, %r0;")).clean();
    sum(&format!("{SUM} add.s32 %r0, %r0, %r2;"))
        .finds("Error repeated-input: 2 of 4 inputs are counted more than once: elements 2, 3");
    sum("add.s32 %r0, %r0, %r3;")
        .finds("Error dropped-input: 2 of 4 inputs never reach the result: elements 1, 2");
    sum(&format!("{SUM} add.s32 %r0, %r0, -1;")).finds("Error foreign-value: the constant -1");
    sum(&format!("{SUM} shl.b32 %r0, %r0, 1;")).finds("Error wrong-result");
}

#[test]
fn a_dropped_zero_is_reported_unless_the_kernel_looked_at_it() {
    let three = "add.s32 %r0, %r0, %r1; add.s32 %r0, %r0, %r2;";
    alone(Combine::Sum, [1, 2, 4, 0], 7, three)
        .finds("Error dropped-input: 1 of 4 inputs never reaches the result: element 3");
    alone(
        Combine::Sum,
        [1, 2, 4, 0],
        7,
        &format!("{three} setp.ne.s32 %p0, %r3, 0; @%p0 add.s32 %r0, %r0, %r3;"),
    )
    .clean();
}

#[test]
fn a_maximum_counts_its_losers_however_it_is_written() {
    let styles = [
        "max.s32 A, A, B;",
        "setp.gt.s32 %p0, B, A; selp.s32 A, B, A, %p0;",
        "{ setp.le.s32 %p0, B, A; @%p0 bra KEEP; mov.u32 A, B; KEEP: }",
    ];
    for style in styles {
        let merge = |a: &str, b: &str| style.replace('A', a).replace('B', b);
        let pairs = merge("%r0", "%r1") + &merge("%r2", "%r3");
        for input in [[9, 2, 4, 8], [1, 9, 9, 9]] {
            alone(Combine::Max, input, 9, &(pairs.clone() + &merge("%r0", "%r2"))).clean();
            alone(Combine::Max, input, 9, &pairs)
                .finds("Error dropped-input: 2 of 4 inputs never reach the result: elements 2, 3");
        }
        let seeded = pairs + &merge("%r0", "%r2") + &merge("%r0", "0");
        alone(Combine::Max, [1, 2, 4, 8], 8, &seeded).clean();
        alone(Combine::Max, [-1, -2, -4, -8], -1, &seeded)
            .finds("Error foreign-value: the constant 0, which is no input, wins");
    }
}

#[test]
fn a_test_for_nan_does_not_excuse_an_input() {
    let floats = [4f32, 3.0, 2.0, 1.0].map(|value| value.to_bits() as i32);
    let body = "max.f32 %r0, %r0, %r1; max.f32 %r0, %r0, %r2; setp.gtu.f32 %p0, %r3, 0f7F800000; @%p0 mov.b32 %r0, %r3;";
    alone(Combine::Max, floats, floats[0], body)
        .finds("Error dropped-input: 1 of 4 inputs never reaches the result: element 3");
}

#[test]
fn a_maximum_may_choose_an_address() {
    let body = "max.s32 %r0, %r0, %r1; max.s32 %r2, %r2, %r3; st.shared.v2.u32 [%slots], {%r0, %r2};
        setp.gt.s32 %p0, %r0, %r2; selp.u32 %r4, 0, 4, %p0; add.u32 %r4, %r4, %slots; ld.shared.u32 %r0, [%r4];";
    alone(Combine::Max, [1, 2, 8, 4], 8, body).clean();
}

#[test]
fn a_wrap_is_reported_only_for_a_wrong_result() {
    alone(Combine::Sum, [i32::MAX, 1, -5, -5], i32::MAX - 9, SUM).clean();
    alone(Combine::Sum, [i32::MAX, 1, 5, 5], 0, SUM)
        .finds("Error overflow: 2147483647 + 1 is 2147483648");
}

#[test]
fn a_histogram_takes_its_inputs_through_addresses() {
    let count =
        "ld.global.u32 %r0, [%my_in]; mad.wide.u32 %d0, %r0, 4, %out; red.global.add.u32 [%d0], 1;";
    let histogram = |threads| {
        kernel(1, threads, count).outputs(2).reducing(Combine::Histogram, &[0, 1, 1, 0], 2)
    };
    assert_eq!(histogram(4).clean(), [2, 2]);
    histogram(3).finds("Error dropped-input: 1 of 4 inputs never reaches the result: element 3");
}

#[test]
fn swaps_that_change_no_bits_lose_no_inputs() {
    let body = "
        ld.global.u32 %r3, [%my_in]; ld.global.u32 %r0, [%out];
        RETRY: mov.u32 %r1, %r0; add.s32 %r2, %r1, %r3; atom.global.cas.b32 %r0, [%out], %r1, %r2;
        setp.ne.u32 %p0, %r0, %r1; @%p0 bra RETRY;";
    kernel(1, 4, body).reducing(Combine::Sum, &[0, 0, 3, 0], 3).clean();
}

#[test]
fn three_float_atomics_depend_on_their_order_and_two_do_not() {
    let add = "red.global.add.f32 [%out], 0f3F800000;";
    kernel(2, 1, add).clean();
    kernel(3, 1, add).finds("Note order-dependent");
}

#[test]
fn an_overflow_counts_though_only_indices_go_into_it() {
    let body = "mov.u32 %r0, %ntid.x; add.s32 %r0, %r0, 2147483647; ld.global.u32 %r1, [%in];
        max.s32 %r2, %r0, %r1; st.global.u32 [%out], %r2;";
    kernel(1, 1, body).reducing(Combine::Blend, &[3], i32::MAX).finds("Error overflow");
}
