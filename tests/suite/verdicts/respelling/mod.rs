//! One program has one verdict, however it is spelt. A respelling may hide what the lab had read
//! from a name or from the host, so it may also draw a question, but never another verdict.
//!
//! The subjects are a seeded sample of the verdict rows and the corpus. `RESPELL=all` takes them
//! all, and `RESPELL=TEXT` those with that text in their names.

mod rewrite;

use std::path::Path;
use std::{env, fs};

use rayon::iter::{IntoParallelRefIterator, ParallelIterator};
use reduction_lab::base::digest::sha256_hex;
use reduction_lab::engine::ptx::Module;
use serde_json::Value as Json;

use self::rewrite::Renaming;
use super::{checks, faults};
use crate::recorded;
use crate::support::{Output, command, project_path};

const SEED: &str = "1";
/// How many subjects each respelling draws, besides [`ALWAYS`].
const SAMPLE: usize = 20;

/// Their verdicts have depended on spelling before.
const ALWAYS: [&str; 5] =
    ["softmax_for_wide_rows", "ticket_left_by_a_maximum", "one_too_many", "row_sum", "row_max"];

/// What these rows show is not in their PTX, which is therefore another program.
const NOT_IN_THE_PTX: [&str; 19] = [
    // The length or the grid that the host passes.
    "length_is_not_the_blocks_as_launched",
    "launch_too_large_to_run_that_drops_most",
    "launch_that_cannot_be_read",
    "launch_with_its_stride_compiled_in",
    "launch_of_a_large_square_on_a_capped_grid",
    "launch_with_a_block_for_each_column",
    "answer_that_no_probe_saw_written",
    // The lengths that the host, or a template's argument, rules out.
    "host_that_refuses_odd_lengths",
    "host_that_refuses_them_by_a_mask",
    "length_that_a_switch_promises",
    // The block that a macro names.
    "first_pass_of_a_scan",
    // That the host launches it again.
    "ticket_left_for_the_next_launch",
    "ticket_left_by_a_maximum",
    "ticket_left_by_an_argmax",
    "ticket_left_though_the_device_is_reset",
    // What it takes to compile.
    "legacy_shuffle",
    "legacy_shuffle_strictly",
    "refused_by_ptxas",
    "wrong_from_ampere_on",
];

#[test]
fn as_bare_ptx() {
    hold("ptx", is_in_the_ptx, |subject| as_ptx(subject, |ptx| ptx));
}

/// As `extern "C"` leaves it, with no types in its kernels' symbols.
#[test]
fn as_ptx_with_no_types() {
    hold("untyped", is_in_the_ptx, |subject| {
        as_ptx(subject, |ptx| {
            let module = Module::parse(ptx.as_str()).unwrap();
            let plain = module.entries().iter().filter(|entry| !entry.name.contains(['<', ':']));
            plain.fold(ptx, |ptx, entry| ptx.replace(&entry.symbol, &entry.name))
        })
    });
}

#[test]
fn as_one_row() {
    let is_scalar = |subject: &Subject| {
        let ops = ["sum", "dot", "sum-of-squares", "min", "max", "max-abs", "argmin", "argmax"];
        subject.flag("--op").is_some_and(|op| ops.contains(&op))
            && !["column-sums.cu", "hosts.cu"].iter().any(|file| subject.file.ends_with(file))
            && ["--rows", "--input"].iter().all(|flag| subject.flag(flag).is_none())
    };
    hold("one-row", is_scalar, |subject| {
        let original = subject.check();
        // The length at which it fails, if it does.
        let n = match subject.flag("--n") {
            Some(n) => n.to_owned(),
            None if original.status == 1 => first_failure(&original.json())["n"].to_string(),
            None => "1000".to_owned(),
        };
        let scalar = subject.without(&["--n"]).with(&["--n", &n]);
        let row = subject.without(&["--n"]).with(&["--rows", "--size", &format!("{n}x1")]);
        vec![Pair::new(Verdict::of(&scalar.check()), &row, row.check())]
    });
}

#[test]
#[ignore = "needs nvcc"]
fn with_mirrored_comparisons() {
    let has_comparison =
        |subject: &Subject| rewrite::mirrored(&subject.source()) != subject.source();
    hold("mirrored", has_comparison, |subject| {
        compiled_afresh(subject, subject, &rewrite::mirrored(&subject.source()))
    });
}

#[test]
#[ignore = "needs nvcc"]
fn with_meaningless_names() {
    hold("meaningless", |_| true, |subject| renamed(subject, Renaming::meaningless));
}

#[test]
#[ignore = "needs nvcc"]
fn with_short_names() {
    hold("short", |_| true, |subject| renamed(subject, Renaming::short));
}

#[test]
#[ignore = "needs nvcc"]
fn with_unrelated_host_code() {
    let respell = |subject: &Subject| {
        compiled_afresh(subject, subject, &rewrite::with_unrelated_host_code(&subject.source()))
    };
    hold("host", |_| true, respell);
}

#[test]
fn the_lists_name_rows() {
    let subjects = Subject::all();
    for name in ALWAYS.iter().chain(&NOT_IN_THE_PTX) {
        assert!(subjects.iter().any(|subject| subject.name == *name), "{name}");
    }
}

/// Respells a sample of the subjects that it `suits`. Each `respelling` draws its own.
#[track_caller]
fn hold(respelling: &str, suits: fn(&Subject) -> bool, respell: fn(&Subject) -> Vec<Pair>) {
    let mut subjects: Vec<_> = Subject::all().into_iter().filter(suits).collect();
    let part = env::var("RESPELL").ok();
    match part.as_deref() {
        Some("all") => {}
        Some(part) => subjects.retain(|subject| subject.name.contains(part)),
        None => {
            // By a hash of each name, so that a new row does not reshuffle the rest.
            subjects.sort_by_cached_key(|one| sha256_hex([SEED, respelling, one.name].join(" ")));
            let rest = subjects.split_off(SAMPLE);
            subjects.extend(rest.into_iter().filter(|subject| ALWAYS.contains(&subject.name)));
        }
    }
    let pairs: Vec<Pair> = subjects.par_iter().flat_map_iter(respell).collect();
    let changed: Vec<_> = pairs.iter().filter_map(Pair::complaint).collect();
    assert!(changed.is_empty(), "{} verdicts changed:\n{}", changed.len(), changed.join("\n"));

    let judged = pairs.iter().filter(|pair| pair.respelt != Verdict::Asked).count();
    println!("{respelling}: {judged} of {} drew no question", pairs.len());
    assert!(judged > 0, "no `{respelling}` respelling was judged, so nothing was compared");
}

/// A file, and the flags with which a test checks it.
#[derive(Clone)]
struct Subject {
    name: &'static str,
    file: String,
    flags: Vec<String>,
}

impl Subject {
    fn all() -> Vec<Subject> {
        let subject = |(name, line): (_, String)| {
            let mut flags = shlex::split(&line).unwrap();
            Subject { name, file: flags.remove(0), flags }
        };
        checks().map(subject).collect()
    }

    fn source(&self) -> String {
        fs::read_to_string(project_path(&self.file)).unwrap()
    }

    /// The word after a flag, or nothing for the last.
    fn flag(&self, flag: &str) -> Option<&str> {
        let at = self.flags.iter().position(|word| word == flag)?;
        Some(self.flags.get(at + 1).map_or("", String::as_str))
    }

    fn with(mut self, words: &[&str]) -> Subject {
        self.flags.extend(words.iter().map(|&word| word.to_owned()));
        self
    }

    /// Leaves out these flags, and the value of each.
    fn without(&self, flags: &[&str]) -> Subject {
        let mut fewer = self.clone();
        while let Some(at) = fewer.flags.iter().position(|word| flags.contains(&word.as_str())) {
            fewer.flags.drain(at..at + 2);
        }
        fewer
    }

    /// The same flags, for other text. It is kept, so that a complaint's command can be run.
    fn saved_as(self, extension: &str, text: &str) -> Subject {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("respelt");
        let file = folder.join(format!("{}-{}.{extension}", self.name, &sha256_hex(text)[..8]));
        fs::create_dir_all(&folder).unwrap();
        // Written aside and then moved, since two respellings may give the same text.
        let aside = tempfile::NamedTempFile::new_in(&folder).unwrap();
        fs::write(&aside, text).unwrap();
        aside.persist(&file).unwrap();
        Subject { file: file.display().to_string(), ..self }
    }

    fn command(&self) -> std::process::Command {
        let mut command = command();
        command.args(["check", &self.file]).args(&self.flags).args(["--device", "sim", "--json"]);
        command
    }

    fn check(&self) -> Output {
        recorded::output(&mut self.command())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Clean,
    Warned,
    Failed,
    Asked,
    CannotTell,
}

impl Verdict {
    #[track_caller]
    fn of(output: &Output) -> Verdict {
        match output.status {
            0 if faults(&output.json()).is_empty() => Verdict::Clean,
            0 => Verdict::Warned,
            1 => Verdict::Failed,
            2 => Verdict::Asked,
            3 => Verdict::CannotTell,
            _ => panic!("{output:#?}"),
        }
    }
}

/// The verdicts on two spellings.
struct Pair {
    original: Verdict,
    respelt: Verdict,
    subject: Subject,
    output: Output,
}

impl Pair {
    fn new(original: Verdict, subject: &Subject, output: Output) -> Pair {
        Pair { original, respelt: Verdict::of(&output), subject: subject.clone(), output }
    }

    fn complaint(&self) -> Option<String> {
        let Pair { original, respelt, subject: Subject { name, file, flags }, output } = self;
        let flags = shlex::try_join(flags.iter().map(String::as_str)).unwrap();
        let command = format!("lab check {file} {flags}");
        // Its status is that of a question, behind which a faulty rewrite would hide.
        if *original != Verdict::Asked && output.stderr.contains("does not compile") {
            return Some(format!("{name}: the respelling does not compile: {command}"));
        }
        (respelt != original && *respelt != Verdict::Asked).then(|| {
            let report = serde_json::from_str(&output.stdout).unwrap_or_default();
            format!("{name}: {original:?} became {respelt:?} {:?}: {command}", faults(&report))
        })
    }
}

fn is_in_the_ptx(subject: &Subject) -> bool {
    !NOT_IN_THE_PTX.contains(&subject.name)
}

/// Checks each kernel from its PTX, with the block that the source launches it with.
fn as_ptx(subject: &Subject, strip: fn(String) -> String) -> Vec<Pair> {
    let (original, ptx) = recorded::output_and_ptx(&mut subject.command());
    let Some(ptx) = ptx.map(strip) else {
        // Whether it should have compiled is for its own row to say.
        assert_eq!(original.status, 2, "{} gave no PTX: {original:#?}", subject.name);
        return Vec::new();
    };
    let bare = subject.without(&["-D", "-I", "--arch"]).saved_as("ptx", &ptx);
    if !matches!(original.status, 0 | 1) {
        return vec![Pair::new(Verdict::of(&original), &bare, bare.check())];
    }
    let report = original.json();
    let pair = |kernel: &Json| {
        let name = kernel["name"].as_str().unwrap();
        let runs = report["runs"].as_array().unwrap().iter();
        let runs: Vec<_> = runs.filter(|run| run["variant"] == name).collect();
        let verdict = match kernel["passed"] == true {
            true if runs.iter().all(|run| faults(run).is_empty()) => Verdict::Clean,
            true => Verdict::Warned,
            false => Verdict::Failed,
        };
        let mut alone = bare.without(&["--kernel"]).with(&["--kernel", name]);
        if kernel["op"].is_null() {
            alone = alone.without(&["--op"]);
            alone.flags.retain(|word| word != "--rows");
        }
        let launches = kernel["own_launches"].as_array().unwrap();
        if alone.flag("--block").is_none() && launches.iter().any(|own| own["fared"] != "unread") {
            let sides = runs[0]["case"]["block"].as_array().unwrap().iter().map(Json::to_string);
            let block = sides.collect::<Vec<_>>().join("x");
            alone = alone.with(&["--block", block.trim_end_matches("x1")]);
        }
        Pair::new(verdict, &alone, alone.check())
    };
    report["kernels"].as_array().unwrap().iter().map(pair).collect()
}

fn first_failure(report: &Json) -> &Json {
    let mut runs = report["runs"].as_array().unwrap().iter();
    &runs.find(|run| !faults(run).is_empty()).expect("a failure has a finding")["case"]
}

fn renamed(subject: &Subject, choose: fn(&str) -> Renaming) -> Vec<Pair> {
    let source = subject.source();
    let renaming = choose(&source);
    let mut respelt = subject.clone();
    for (flag, value) in subject.flags.iter().zip(respelt.flags.iter_mut().skip(1)) {
        *value = match (flag.as_str(), value.split_once('=')) {
            ("--args", Some((name, role))) => format!("{}={role}", renaming.apply(name)),
            ("--kernel" | "-D", _) => renaming.apply(value),
            _ => continue,
        };
    }
    compiled_afresh(subject, &respelt, &renaming.apply(&source))
}

/// Compares a subject with `source`, under the flags of `respelt`.
fn compiled_afresh(subject: &Subject, respelt: &Subject, source: &str) -> Vec<Pair> {
    assert_ne!(source, subject.source(), "{} was not respelt", subject.name);
    let headers = Path::new(&subject.file).parent().unwrap().to_str().unwrap();
    let respelt = respelt.clone().with(&["-I", headers]).saved_as("cu", source);
    let output = Output::of(respelt.command().env("LAB_COMPILER", "nvcc"));
    vec![Pair::new(Verdict::of(&subject.check()), &respelt, output)]
}
