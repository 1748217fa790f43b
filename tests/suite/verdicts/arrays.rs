//! Results by row, indices, scans, and formulas that have a serial reference.

verdicts! {
    softmax: "arrays/softmax.cu --op softmax" => Clean;
    softmax_with_no_maximum: "arrays/softmax.cu --op softmax -D NO_MAX" => Failed(&["non-finite"]);
    softmax_with_a_maximum_from_zero: "arrays/softmax.cu --op softmax -D MAX_FROM_ZERO" => Failed(&["non-finite"]);
    softmax_by_a_threads_own_sum: "arrays/softmax.cu --op softmax -D OWN_SUM" => Failed(&["dropped-input"]);
    softmax_that_reuses_its_slots: "arrays/softmax.cu --op softmax -D REUSES_SLOTS" => Failed(&["data-race"]);
    softmax_in_other_layouts: "arrays/softmax-layouts.cu --op softmax" => Warned(&["dropped-input"]);
    online_softmax: "arrays/online-softmax.cu --op softmax" => Clean;
    online_softmax_with_no_rescaling:
        "arrays/online-softmax.cu --op softmax -D NO_RESCALE" => Failed(&["wrong-result"]);
    online_softmax_from_minus_infinity:
        "arrays/online-softmax.cu --op softmax -D LOWEST=-INFINITY" => Failed(&["non-finite"]);
    /// `if (cols > 256)` in the host is no limit of the kernel's.
    softmax_for_wide_rows: "arrays/wide-softmax.cu --op softmax" => Failed(&["wrong-result", "dropped-input"]);

    /// Only some callers mask their rows.
    softmax_that_cannot_take_masks: "arrays/softmax-serial.cu --op softmax" => Warned(&["non-finite"]);
    softmax_that_is_given_masks:
        "arrays/softmax-serial.cu --op softmax --data masked" => Failed(&["non-finite"]);

    layernorm: "arrays/layernorm.cu --op layernorm" => Clean;
    layernorm_of_half_the_lanes: "arrays/layernorm.cu --op layernorm -D FIRST_GAP=8" => Failed(&["dropped-input"]);
    layernorm_with_its_own_epsilon: "arrays/layernorm-two-pass.cu --op layernorm" => Clean;
    layernorm_by_the_mean_square:
        "arrays/layernorm-two-pass.cu --op layernorm -D MEAN_SQUARE" => Failed(&["wrong-result", "non-finite"]);
    layernorm_with_epsilon_outside_the_root:
        "arrays/layernorm-two-pass.cu --op layernorm -D EPSILON_OUTSIDE" => Failed(&["wrong-result"]);

    row_sum: "arrays/by-rows.cu --op sum --rows" => Clean;
    row_sum_transposed: "arrays/by-rows.cu --op sum --rows -D AT=c*rows+blockIdx.x" => Failed(&["dropped-input"]);
    row_sum_with_no_types: "arrays/row-sum.ptx --op sum --rows --args in,out,rows,columns" => Clean;
    column_sums: "arrays/column-sums.cu --op sum" => Clean;
    column_sums_as_asked: "arrays/column-sums.cu --op sum --columns" => Clean;
    column_sums_are_no_row_sums: "arrays/column-sums.cu --op sum --rows" => Failed(&["dropped-input"]);
    rows_of_a_square: "arrays/square.cu --op sum --rows" => Clean;
    rows_of_a_square_less_a_column: "arrays/square.cu --op sum --rows --kernel a_warp_to_a_row -D LAST=n-2" => Failed(&["dropped-input"]);
    rows_of_a_square_and_one_more: "arrays/square.cu --op sum --kernel a_thread_to_a_row -D LAST=n" => Failed(&["out-of-bounds"]);
    oblong_for_a_square: "arrays/square.cu --op sum --rows --size 2x3" => Asked("is no square");
    softmax_of_a_square: "arrays/square.cu --op softmax --kernel softmax" => Clean;
    row_max: "arrays/by-rows.cu --op max --rows" => Clean;
    row_max_from_zero: "arrays/by-rows.cu --op max --rows -D LOWEST=0" => Failed(&["foreign-value"]);
    row_argmin: "arrays/by-rows.cu --op argmin --rows" => Clean;

    argmax: "arrays/argmax.cu --op argmax" => Clean;
    argmax_that_breaks_ties_by_thread: "arrays/argmax.cu --op argmax -D TIE_BY_THREAD" => Failed(&["wrong-result"]);
    argmax_of_half_the_threads: "arrays/argmax.cu --op argmax -D FIRST_GAP=64" => Failed(&["dropped-input"]);

    scan: "arrays/scan.cu --op scan" => Warned(&["dropped-input"]);
    scan_within_its_block: "arrays/scan.cu --op scan --n 200" => Clean;
    scan_that_skips_the_first: "arrays/scan.cu --op scan --n 256 -D FIRST=1" => Failed(&["dropped-input"]);
    scan_of_more_than_its_block: "arrays/scan.cu --op scan --n 300" => Failed(&["dropped-input"]);
    scan_told_its_share: "arrays/scan-of-a-block.cu --op exclusive-scan" => Warned(&["out-of-bounds"]);
    scan_told_its_share_with_no_operation: "arrays/scan-of-a-block.cu" => Warned(&["out-of-bounds"]);
    scans_told_their_shares: "arrays/scan-of-a-block.cu --op exclusive-scan -D SEGMENTS" => Warned(&["out-of-bounds"]);
    scans_told_their_shares_with_no_operation: "arrays/scan-of-a-block.cu -D SEGMENTS" => Warned(&["out-of-bounds"]);
    scan_told_its_share_races: "arrays/scan-of-a-block.cu --op exclusive-scan -D RACY" => Failed(&["data-race"]);
    scan_told_less_than_its_share: "arrays/scan-of-a-block.cu --op exclusive-scan --n 100 --block 64" => Failed(&["out-of-bounds"]);
    scan_that_guards_only_its_stores: "arrays/scan-of-a-block.cu --op exclusive-scan -D ONE_GUARD" => Failed(&["out-of-bounds"]);
    scan_that_never_reads_the_last: "arrays/scan-shifted.cu --op exclusive-scan" => Warned(&["out-of-bounds"]);
    scan_whose_tree_follows_its_length: "arrays/scan-sized-by-n.cu --op exclusive-scan --n 128" => Clean;
    scan_whose_tree_needs_a_power_of_two: "arrays/scan-sized-by-n.cu --op exclusive-scan --n 100" => Failed(&["foreign-value", "dropped-input"]);
    first_pass_of_a_scan: "arrays/scan-first-pass.cu --op exclusive-scan" => Clean;
    scan_in_several_launches: "arrays/scan-in-passes.cu --op exclusive-scan" => NotAccused("lab exec");
}
