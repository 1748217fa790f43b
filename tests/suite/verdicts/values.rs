//! Tolerances that follow from a kernel's arithmetic, and data at the edges of its types.

/// What a launch draws that never stores its result.
const STALE: &[&str] = &["dropped-input", "wrong-result", "uninit-read"];

verdicts! {
    float_accumulators_half_partials_and_kahan_sums: "values/precision.cu --op sum --block 256" => Clean;

    bf16_input_with_a_wrong_sign: "values/narrow.cu --op sum --kernel wrong_sign" => Failed(&["wrong-result"]);
    rounding_that_is_not_on_the_way:
        "values/narrow.cu --op sum --kernel unrelated_rounding" => Failed(&["wrong-result"]);
    bf16_accumulator: "values/narrow.cu --op sum --kernel bf16_total" => Failed(&["lost-precision"]);
    bf16_accumulator_in_hardware:
        "values/narrow.cu --op sum --kernel bf16_total --arch sm_90" => Failed(&["lost-precision"]);
    half_atomics: "values/narrow.cu --op sum --kernel half_atomics" => Failed(&["lost-precision"]);
    /// A larger grid would keep each total short.
    bf16_accumulators_on_a_guessed_grid:
        "values/narrow.cu --op sum --kernel bf16_shares" => Warned(&["lost-precision"]);
    bf16_accumulators_on_a_given_grid:
        "values/narrow.cu --op sum --kernel bf16_shares --grid 2" => Failed(&["lost-precision"]);
    doubles_in_floats: "values/narrow.cu --op sum --kernel doubles_in_floats" => Failed(&["lost-precision"]);
    integers_in_doubles:
        "values/narrow.cu --op sum --kernel integers_in_doubles" => Failed(&["lost-precision"]);

    almost_the_lowest_int: "values/edges.cu --op max --kernel almost_lowest" => Failed(&["foreign-value"]);
    comparison_by_subtracting:
        "values/edges.cu --op max --kernel compares_by_subtracting" => Failed(&["wrong-result", "overflow"]);
    negative_zero: "values/edges.cu --op max --kernel negative_zero" => Failed(&["wrong-result"]);
    counts_in_16_bits:
        "values/edges.cu --op histogram --kernel short_counts --block 32 --bins 32"
        => Failed(&["wrong-result", "overflow"]);

    ticket_that_is_reset: "values/second-launch.cu --op sum --block 32 -D RESET" => Clean;
    ticket_left_for_no_known_launch:
        "values/second-launch.cu --op sum --block 32" => Warned(&["dropped-input"]);
    ticket_left_for_the_next_launch: "values/second-launch.cu --op sum -D TWICE" => Failed(&["dropped-input"]);
    ticket_left_by_a_maximum: "values/ticket.cu --op max" => Failed(STALE);
    ticket_left_by_an_argmax: "values/ticket.cu --op argmax -D INDEX" => Failed(STALE);
    ticket_left_though_the_device_is_reset: "values/ticket.cu --op max -D RESETS_DEVICE" => Failed(STALE);

    answer_that_never_resets_its_ticket:
        "values/answer-ticket-never-reset.cu as last-block-without-fence" => Failed(&["dropped-input"]);
    answer_in_which_zero_wins:
        "values/answer-zero-wins.cu as atomic-max-on-float-bits" => Failed(&["wrong-result"]);
    answer_that_starts_almost_lowest:
        "values/answer-almost-lowest.cu as max-seeded-with-flt-min" => Failed(&["foreign-value"]);

    bytes_above_127: "values/char-histogram.cu --op histogram" => Clean;
    bytes_above_127_as_signed: "values/char-histogram.cu --op histogram -D BYTE=int" => Failed(&["out-of-bounds"]);
    answer_with_narrow_counts:
        "values/answer-narrow-counts.cu as histogram-counts-before-clear" => Failed(&["overflow"]);
}
