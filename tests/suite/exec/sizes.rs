//! Programs that are large in one way each.

use reduction_lab::base::finding::Kind;
use reduction_lab::tools::exec::{Limits, ProgramEnd, RunOptions};

use super::{build, kinds, stdout, with_argument};

const FILE: &str = "scenarios/sizes.cu";

#[test]
#[ignore = "needs nvcc"]
fn a_launch_past_the_budget_has_its_last_blocks_checked() {
    let executable = build(FILE);
    let limits = Limits { steps: 1_000_000, ..Limits::default() };
    for (name, wanted, words) in [
        ("last_block_overruns", Some(Kind::OutOfBounds), "the last among them"),
        ("last_block_adds_junk", Some(Kind::UninitRead), "the last among them"),
        ("last_block_never_ends", Some(Kind::Hang), "can never end"),
        ("blocks_take_turns", None, "but not the last"),
    ] {
        let run = executable.run(&RunOptions { limits, ..with_argument(name) }).unwrap();
        assert_eq!(kinds(&run), wanted.as_slice(), "{name}");
        let ProgramEnd::Stopped(halt) = &run.end else { panic!("{name}: {:?}", run.end) };
        assert!(halt.to_string().contains(words), "{name}: {halt}");
    }
}

#[test]
#[ignore = "needs nvcc"]
fn many_memsets_and_much_output_meet_no_limit() {
    let executable = build(FILE);
    for (name, lines) in [("flushes_the_cache", 0), ("prints_a_million_results", 1 << 20)] {
        let run = executable.run(&with_argument(name)).unwrap();
        assert_eq!((&run.end, kinds(&run)), (&ProgramEnd::Exited(0), Vec::new()), "{name}");
        assert_eq!(stdout(&run).lines().count(), lines, "{name}");
    }
}
