//! `lab trace`.

use reduction_lab::labs::LABS;

use super::texts;
use crate::support::{lab, run, snapshot};

#[track_caller]
fn trace(flags: &str, expected: &[&str]) -> String {
    let text = run(&format!("trace {flags}")).success();
    let unwrapped = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for words in expected {
        assert!(unwrapped.contains(words), "`{words}` is not in\n{text}");
    }
    text
}

#[test]
fn halving_strands_every_third_slot() {
    let flags = "tree --n 24 --block 12";
    let text = trace(flags, &["dropped-input", "Before barrier 4: No thread reads `slots[2]`"]);
    let marked = text.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        words.next()?.parse::<u32>().ok().filter(|_| line.contains('✗'))
    });
    assert_eq!(marked.collect::<Vec<_>>(), [2, 5, 8, 11]);
    snapshot("pictures", "trace-halving", &text);

    let svg = run(&format!("trace {flags} --svg -")).success();
    assert!(texts(&svg, "stranded").contains(&"✗".to_owned()));
    snapshot("pictures", "trace-halving-svg", &svg);
}

#[test]
fn an_unsigned_array_shows_no_negative_value() {
    let text = trace("variance --only early-return --n 21 --array counts --block 8", &["¿3.2e9"]);
    assert!(!text.contains("¿-"), "{text}");
}

#[test]
fn counts_are_lost_with_the_means_beside_them() {
    let flags = "variance --only odd-block --array counts";
    trace(&format!("{flags} --n 48 --block 6"), &["✗4", "No thread reads `counts[2]`"]);
    assert!(!trace(&format!("{flags} --n 64 --block 8"), &["counts[ ]"]).contains('✗'));
}

#[test]
fn a_sentinel_is_marked_only_where_it_is_read() {
    for op in ["min", "sum"] {
        let flags = format!("reduce --only sentinel --op {op} --n 24 --launch 1 --block 8");
        trace(&flags, &["3 *-1", "4 -1", "`slots[3]` holds a constant that is no input"]);
    }
    assert!(!trace("tree --op min --values=-1,2,3,4 --block 2", &["-1"]).contains('*'));
}

#[test]
fn the_tree_ends_in_the_result() {
    let svg = run("trace tree --fixed --values 1,2,3,4,5,6,7,8,9,10 --block 5 --svg -").success();
    let values = texts(&svg, "sound");
    assert_eq!(values[..5], ["7", "9", "11", "13", "15"]);
    assert!(values.contains(&"55".to_owned()) && texts(&svg, "glyph").is_empty(), "{values:?}");
}

#[test]
fn a_large_run_shows_the_array_and_slots_that_matter() {
    let text = trace(
        "variance",
        &["Threads race on `counts[0]`", "Only the slots that matter", "Not drawn:"],
    );
    snapshot("pictures", "trace-count-slot", &text);
    assert!(!trace("variance --array mean", &["mean[ ]"]).contains("counts[ ]"));
    trace("variance --n 8 --block 4", &["mean[ ]", "var[ ]", "counts[ ]"]);
}

#[test]
fn the_block_is_that_of_the_first_fault_unless_one_is_chosen() {
    let text = trace(
        "variance --only early-return --n 33 --block 4",
        &["block 4 of 0–4", "no thread has written"],
    );
    snapshot("pictures", "trace-early-return", &text);
    trace("variance --only early-return --n 33 --block 4 --block-index 1", &["block 1 of 0–4"]);
    trace("reduce --fixed --launch 1", &["launch 1 of 0–1, block 0."]);
}

#[test]
fn reads_of_unwritten_and_missing_slots_are_marked() {
    snapshot(
        "pictures",
        "trace-uninit-cache",
        &trace("dot --only uninit-cache --n 4 --block 4", &["start", "? read but never written"]),
    );
    snapshot(
        "pictures",
        "trace-overrun",
        &trace("reduce --only overrun --block 48", &["outside the array"]),
    );
}

#[test]
fn no_fixed_lab_has_a_mark() {
    for lab in LABS {
        for block in [1, 6, 100] {
            let svg = run(&format!("trace {} --fixed --n 150 --block {block} --svg -", lab.name))
                .success();
            assert!(!texts(&svg, "cells").is_empty(), "{} at {block} has no tree", lab.name);
            assert_eq!(texts(&svg, "glyph"), [""; 0], "{} at {block}", lab.name);
        }
    }
}

#[test]
fn a_block_without_a_tree_says_so() {
    trace("variance --launch 0", &["initKernel", "combines no values"]);
    trace("variance --only empty-launch", &["launch-error", "no tree to draw"]);
}

#[test]
fn a_page_holds_both_variants_at_each_block_size_and_needs_nothing_else() {
    let html = run("trace tree --n 24 --blocks 6,8,6 --html -").success();
    for variant in ["buggy", "fixed"] {
        for block in [6, 8] {
            let scene =
                format!(r#"<div class="scene" data-variant="{variant}" data-block="{block}""#);
            assert_eq!(html.matches(&scene).count(), 1, "{scene}");
        }
    }
    assert!(!html.contains("http") && !html.contains(" src=") && !html.contains("url("));
    assert!(html.len() < 100_000, "the book commits such pages, and this has {} bytes", html.len());
    // mdBook would take a less-than sign in the script for a tag.
    let script = html.split_once("<script>").unwrap().1.split_once("</script>").unwrap().0;
    assert!(!script.contains('<'));
}

#[test]
fn what_does_not_exist_is_refused() {
    for (flags, cause) in [
        ("tree --launch 1", "no launch 1"),
        ("tree --block-index 6", "the largest launch has 6 blocks"),
        ("tree --array cache", "it has `slots`"),
        ("tree --blocks 1,2,3,4,5,6,7,8,9", "at most 8"),
        ("tres", "tree"),
        ("tree --grid 4", "only with a file"),
        ("tree --block 4x4", "one dimension"),
        ("mine.cu --fixed", "only with a lab"),
        ("missing.ptx", "missing.ptx"),
    ] {
        let error = run(&format!("trace {flags}")).failure(2);
        assert!(error.contains(cause), "{flags}: {error}");
    }
}

#[test]
fn a_ptx_file_needs_no_compiler() {
    let flags = "kernels/ptx/buggy/tree.ptx --kernel reductionSum --op sum --n 24 --block 12";
    trace(flags, &["dropped-input", "No thread reads"]);
}

#[test]
#[ignore = "needs nvcc"]
fn a_file_shows_what_lab_check_finds() {
    let case = |name| format!("kernels/cases/{name}/buggy.cu --op sum --n 16 --block 8");
    trace(&case("no-barrier-before-tree"), &["data-race", "! contested"]);
    trace(
        "kernels/cases/product-readded-each-level/buggy.cu --op dot --n 8 --block 8",
        &["repeated-input", "‡ doubled"],
    );
}

#[test]
#[ignore = "needs nvcc"]
fn a_files_comments_stay_text_in_its_page() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("my kernel.cu");
    let kernel = "__global__ void sum(const float *in, float *out, int n) {\r
        __shared__ float s[2];\r
        s[threadIdx.x] = threadIdx.x < n ? in[threadIdx.x] : 0; // </script><img src=x> é\r
        __syncthreads();\r
        if (threadIdx.x == 0) *out = s[0] + s[1];\r
    }";
    std::fs::write(&file, kernel).unwrap();
    let path = file.to_str().unwrap();
    let html =
        lab(&["trace", path, "--op", "sum", "--n", "2", "--block", "2", "--html", "-"]).success();
    assert!(html.contains("// &lt;/script&gt;&lt;img src=x&gt; é</div>") && !html.contains("<img"));
}

#[test]
fn shuffles_of_doubles_are_drawn_whole() {
    let text =
        trace("tree --tuned --data ones --n 32", &["Warp 0's shuffles", "lanes[ ]", "shfl5"]);
    let first_lane = text.lines().find(|line| line.trim_start().starts_with("0 ")).unwrap();
    let values = first_lane.split_whitespace().filter_map(|word| word.parse::<u32>().ok());
    assert_eq!(values.skip(1).take(5).collect::<Vec<_>>(), [1, 2, 4, 8, 16], "{text}");
}

#[test]
#[ignore = "needs nvcc"]
fn a_tree_in_global_memory_is_drawn_from_its_inputs() {
    let flags = "book/src/examples/sum/global.cu --op sum --values 1,2,3,4";
    let text = trace(flags, &["Global memory of `sum`", "start", "in[ ]", "out[ ]"]);
    let first_slot = text.lines().find(|line| line.trim_start().starts_with("0 ")).unwrap();
    let values = first_slot.split_whitespace().filter_map(|word| word.parse::<u32>().ok());
    assert_eq!(values.skip(1).take(3).collect::<Vec<_>>(), [1, 3, 10], "{text}");
}
