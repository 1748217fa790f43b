//! One slip in a correct kernel, or in its launch, is named with no more flags than before:
//! inference must not explain it away. The replay command then finds the same.

use super::{Folder, corpus, edited, kinds, read, report};

fn check(file: &str, kernel: &str, from: &str, to: &str, kind: &str) {
    let source = read(&format!("tests/kernels/{file}.cu"));
    let flags = corpus::flags(file);
    // A change to a kernel's own body, or else to a helper above it.
    let start = source.find(&format!(" {kernel}(")).unwrap();
    let (above, below) = source.split_at(if source[start..].contains(from) { start } else { 0 });
    let folder = Folder::recorded(&(above.to_owned() + &edited(below, from, to)));

    let found = report(&folder.check(&format!("{flags} --kernel {kernel} --json")), 1);
    assert!(kinds(&found).contains(&kind), "{found:#}");
    let replay = found["runs"][0]["case"]["replay"].as_str().unwrap();
    let again = report(&folder.run(&format!("{replay} --json")), 1);
    assert_eq!(again["runs"][0]["findings"], found["runs"][0]["findings"], "{replay}");
}

macro_rules! mutations {
    ($($name:ident: $file:literal $kernel:literal, $from:literal => $to:literal, $kind:literal;)*) => {$(
        #[test]
        fn $name() {
            check($file, $kernel, $from, $to, $kind);
        }
    )*};
}

mutations! {
    no_bounds_check: "seven_steps" "sequential", "i < n ? in[i] : 0" => "in[i]", "out-of-bounds";
    tree_stops_early: "seven_steps" "sequential", "gap > 0" => "gap > 1", "dropped-input";
    blocks_overlap: "seven_steps" "add_on_load", "(blockDim.x * 2)" => "blockDim.x", "repeated-input";
    second_load_forgotten: "seven_steps" "add_on_load",
        "mine += in[i + blockDim.x];" => "{}", "dropped-input";
    barrier_missing_above_64: "seven_steps" "unrolled_warp",
        "cell[t + gap];\n        __syncthreads();" => "cell[t + gap];", "data-race";
    stride_of_one_block: "shuffle_atomic" "total",
        "i += blockDim.x * gridDim.x" => "i += blockDim.x", "repeated-input";
    warps_not_waited_for: "shuffle_atomic" "total", "__syncthreads();" => "", "data-race";
    main_never_clears_the_total: "shuffle_atomic" "total",
        "cudaMemset(result, 0, sizeof(float));" => "", "uninit-read";
    main_sizes_shared_in_elements: "whole_program" "blockTotals",
        "THREADS * sizeof(float)>>>" => "THREADS>>>", "out-of-bounds";
    main_rounds_the_grid_down: "whole_program" "blockTotals",
        "(n + THREADS - 1) / THREADS" => "n / THREADS", "dropped-input";
    main_asks_for_an_odd_block: "whole_program" "blockTotals",
        "THREADS 128" => "THREADS 96", "dropped-input";
    main_asks_for_too_large_a_block: "whole_program" "blockTotals",
        "THREADS 128" => "THREADS 1000000", "launch-error";
    every_block_writes_slot_0: "whole_program" "blockTotals",
        "d_out[blockIdx.x]" => "d_out[0]", "data-race";
    tail_forgotten: "vector_loads" "cast_with_tail", "mine += in[i];" => "{}", "dropped-input";
    no_fence: "last_block" "over_partials", "__threadfence();" => "", "data-race";
    last_block_skips_a_partial: "last_block" "with_workspace",
        "threadIdx.x < gridDim.x" => "threadIdx.x + 1 < gridDim.x", "dropped-input";
    zero_pads_a_maximum: "maxima" "by_fmaxf", "-FLT_MAX" => "0.0f", "foreign-value";
    narrow_accumulator: "compensated" "widened_integers",
        "__shared__ long long" => "__shared__ int", "overflow";
    single_precision_inside: "cas_sum" "accumulate", "double mine" => "float mine", "lost-precision";
    plain_increment: "histograms" "global_atomics",
        "atomicAdd(&counts[data[i]], 1)" => "counts[data[i]]++", "data-race";
    last_bin_not_flushed: "histograms" "private_bins",
        "bin < kBins; bin += blockDim.x)\n" => "bin < kBins - 1; bin += blockDim.x)\n", "dropped-input";
    lock_without_fence: "spin_lock" "dot",
        "__threadfence();\n        atomicExch" => "atomicExch", "data-race";
    one_past_a_built_in_length: "fixed_shapes" "constant_length",
        "i < LENGTH" => "i <= LENGTH", "out-of-bounds";
    half_of_each_pair: "halves" "paired", " + __high2float(both)" => "", "wrong-result";
    plain_add_to_a_variable: "variables" "into_a_variable",
        "atomicAdd(&total, in[i])" => "total += in[i]", "data-race";
    one_past_a_span: "bundles" "from_a_span", "i < in.size()" => "i <= in.size()", "out-of-bounds";
    one_past_a_range: "bundles" "from_a_range", "at < end" => "at <= end", "out-of-bounds";
    plain_count_of_a_letter: "letters" "four_letters_a_bin",
        "atomicAdd(&counts[letter / 4], 1)" => "counts[letter / 4]++", "data-race";
    height_not_checked: "image" "image_sum", " && y < height" => "", "out-of-bounds";
    scan_without_its_second_barrier: "no_operation" "block_scan",
        "__syncthreads();\n        cell[t] +=" => "cell[t] +=", "data-race";
}
