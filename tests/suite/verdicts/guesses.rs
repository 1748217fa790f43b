//! A guess never convicts, and never acquits.

verdicts! {
    plain_launch: "plain-launch.cu --op sum" => Clean;

    // What a length counts.
    length_counts_rows: "rows-and-columns.cu --args C=96" => Clean;
    rows_and_columns_by_name: "rows-and-columns.cu" => Clean;
    sizes_with_short_names: "short-names.cu" => Clean;
    length_is_one_rows: "row-per-block.cu" => Clean;
    length_is_one_rows_for_a_sum: "row-per-block.cu --op sum" => Clean;
    length_is_a_side: "matrix-product.cu --kernel square" => Clean;
    three_sizes: "matrix-product.cu --kernel oblong" => Clean;
    three_sizes_with_no_guard: "matrix-product.cu -D UNGUARDED" => Failed(&["out-of-bounds"]);
    no_length: "merge-partials.cu" => Clean;
    no_length_for_a_sum: "merge-partials.cu --op sum" => Clean;
    four_values_to_a_word: "packed-bytes.cu --op histogram" => Clean;
    length_is_the_blocks: "tree-of-a-block.cu --op sum" => Warned(&["out-of-bounds"]);
    length_is_the_blocks_as_launched: "tree-of-a-block.cu --op sum -D LAUNCHED=256" => Warned(&["out-of-bounds"]);
    length_is_not_the_blocks_as_launched: "tree-of-a-block.cu --op sum -D LAUNCHED=100" => Failed(&["out-of-bounds"]);
    length_is_the_blocks_with_no_tree: "reverse.cu" => Warned(&["out-of-bounds"]);
    length_that_guards_too_late: "reverse.cu -D GUARDED" => Failed(&["out-of-bounds"]);

    length_that_a_switch_promises: "promised-length.cu --op sum" => Warned(&["out-of-bounds"]);
    two_lengths: "two-lengths.cu" => Clean;
    two_lengths_with_no_guard: "two-lengths.cu -D UNGUARDED" => Failed(&["out-of-bounds"]);

    // Sizes that the host turns away are run, and can only draw a warning.
    host_that_refuses_odd_lengths: "host-guard.cu --op sum -D REFUSED=n%2" => Warned(&["out-of-bounds"]);
    host_that_refuses_them_by_a_mask: "host-guard.cu --op sum -D REFUSED=0!=(n&1)" => Warned(&["out-of-bounds"]);
    host_that_refuses_all_but_long_lengths: "host-guard.cu --op sum -D REFUSED=n<1000000" => Failed(&["out-of-bounds"]);
    host_that_refuses_other_lengths: "host-guard.cu --op sum -D REFUSED=n>1000" => Failed(&["out-of-bounds"]);

    // Indices that the lab made up.
    scatter_with_no_index_twice: "scatter.cu --kernel scatter --data distinct" => Clean;
    scatter: "scatter.cu --kernel scatter" => Warned(&["data-race"]);
    scatter_behind_flags: "scatter.cu --kernel compact" => Warned(&["data-race"]);
    scatter_that_adds: "scatter.cu --kernel accumulate" => Failed(&["data-race"]);
    scatter_that_collides: "scatter.cu --kernel halved" => Failed(&["data-race"]);

    // An array a little longer than the length.
    halo_of_unknown_length: "halo.cu" => Asked("in=padded");
    halo_that_the_user_vouches_for: "halo.cu --args in=padded" => Clean;
    halo_that_the_user_denies: "halo.cu --args in=in" => Failed(&["out-of-bounds"]);
    halo_that_the_host_allocates: "halo.cu -D SPARE=4" => Clean;
    halo_that_the_host_forgets: "halo.cu -D SPARE=0" => Failed(&["out-of-bounds"]);
    one_too_many: "one-too-many.cu" => Failed(&["out-of-bounds"]);
    one_too_many_mirrored: "one-too-many.cu -D MIRRORED" => Failed(&["out-of-bounds"]);

    // The file's own launch.
    launch_too_large_to_run_that_drops_most: "grid-too-small.cu --op sum" => Failed(&["dropped-input"]);
    launch_with_its_stride_compiled_in: "compiled-in-stride.cu --op sum" => Clean;
    launch_of_a_large_square_on_a_capped_grid:
        "arrays/hosts.cu --op sum --kernel column_sums" => Failed(&["dropped-input"]);
    launch_with_a_block_for_each_column:
        "arrays/hosts.cu --op sum --kernel row_sums" => Failed(&["dropped-input", "out-of-bounds"]);
    answer_that_no_probe_saw_written: "late-answer.cu --op sum" => Asked("out=out-OR-scratch");
    launch_behind_a_version_test: "version-guard.cu --op sum" => Clean;
    launch_that_cannot_be_read: "dim3-fields.cu --op sum" => Asked("could not be read");
    launch_with_spaced_chevrons: "spaced-chevrons.cu --op sum" => Failed(&["dropped-input"]);
    second_launch: "spaced-chevrons.cu --op sum -D FIRST" => Failed(&["dropped-input"]);
    race_behind_an_overrun: "race-behind-overrun.cu" => Failed(&["data-race"]);
    block_leaves_template_alone: "online-softmax.cu --size 128x8 --grid 2 --block 128" => Clean;

    no_thread_does_any_work: "idle.cu" => Asked("no thread wrote");
    overrun_that_no_answer_could_mend: "float-bins.cu --op histogram" => Failed(&["out-of-bounds"]);
    kernel_with_another_job: "second-kernel-races.cu --op sum" => Failed(&["data-race"]);

    // Where the answer lies.
    a_row_of_bins_for_each_block: "block-histograms.cu --op histogram" => Clean;
    a_column_of_bins_for_each_block: "block-histograms.cu --op histogram -D BIN_MAJOR" => Clean;
    columns_of_bins_with_a_length: "block-histograms.cu --op histogram -D BIN_MAJOR --bins 4 --out-len 32" => Clean;
    first_block_counts_everything: "block-histograms.cu --op histogram -D STRIDE=1" => Failed(&["repeated-input"]);
    a_total_before_the_blocks_rows: "total-and-rows.cu --op histogram" => Clean;
    a_slot_for_each_block: "block-slots.cu --op sum -D IN_PLACE" => Clean;
    first_block_adds_everything: "block-slots.cu --op sum -D IN_PLACE -D STRIDE=1" => Failed(&["repeated-input"]);
    slots_with_gaps: "block-slots.cu --op sum -D SLOT=32*blockIdx.x" => Asked("--out-init identity");
    slots_with_gaps_and_a_fault: "block-slots.cu --op sum -D SLOT=32*blockIdx.x -D STRIDE=1" => Failed(&["uninit-read"]);
    slots_with_cleared_gaps: "block-slots.cu --op sum -D SLOT=32*blockIdx.x --out-init identity" => Clean;
    slots_by_the_threads_index: "block-slots.cu --op sum -D SLOT=blockDim.x*blockIdx.x" => Failed(&["uninit-read"]);

    // Getting the file to compile, for every GPU that it tells apart.
    wrong_from_ampere_on: "arch-branch.cu --op sum --block 32 --grid 8" => Failed(&["wrong-result"]);
    right_for_turing: "arch-branch.cu --op sum --arch sm_75" => Clean;
    unused_header: "unused-cublas.cu --op sum" => Clean;
    host_for_an_older_toolkit: "cuda-12-host.cu --op sum" => Clean;
    legacy_shuffle: "legacy-shuffle.cu --op sum" => Warned(&["warp-sync"]);
    legacy_shuffle_strictly: "legacy-shuffle.cu --op sum --strict" => Failed(&["warp-sync"]);
}
