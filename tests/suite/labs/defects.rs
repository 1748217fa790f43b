//! Each defect alone, and what can be told by running them all.

use reduction_lab::base::finding::Kind;
use reduction_lab::device::Error;
use reduction_lab::labs::{
    Defect, DefectState, LABS, Lab, LabProgram, Problem, Settings, Survey, Variant, survey,
};
use reduction_lab::reduction::{Answer, DataShape};
use serde::Deserialize;

use super::{assert_clean, flags, lab, mixture, only, outcome, result, simulate, with_data};

fn every_defect() -> impl Iterator<Item = (&'static Lab, &'static Defect)> {
    LABS.iter().flat_map(|&lab| lab.defects.iter().map(move |defect| (lab, defect)))
}

#[test]
fn each_defect_shows_on_its_own_flags() {
    assert_eq!(every_defect().count(), 28);
    for (lab, defect) in every_defect() {
        let settings = Settings::default().showing(lab, defect);
        let run = simulate(lab, Variant::Only(defect), &settings);
        let is_named = run.kinds().iter().any(|kind| defect.kinds.contains(kind));
        assert!(is_named, "{lab:?}: {}", outcome(&run));
        for place in run.findings.iter().filter_map(|finding| finding.place.as_ref()) {
            assert!(run.sources.line(&place.span).is_some(), "no text for {}", place.span);
        }
        assert_clean(&simulate(lab, Variant::Fixed, &settings), defect.name);
    }
}

#[test]
fn an_inherited_defect_shows_in_the_lab_that_inherits_it() {
    let bincount = lab("bincount");
    // A sentinel needs a spare block, and bincount launches none.
    for defect in lab("reduce").defects.iter().filter(|defect| defect.name != "sentinel") {
        let settings = Settings::default().showing(bincount, defect);
        let run = simulate(bincount, Variant::Only(defect), &settings);
        let is_named = run.kinds().iter().any(|kind| defect.kinds.contains(kind));
        assert!(is_named, "{}: {}", defect.name, outcome(&run));
    }
}

#[test]
fn each_defect_hides_where_it_says() {
    for (lab, defect) in every_defect() {
        if let Some(hides) = defect.hides {
            let settings = Settings::from(hides).showing(lab, defect);
            assert_clean(&simulate(lab, Variant::Only(defect), &settings), lab);
        }
    }
}

#[test]
fn every_lab_shows_a_defect_on_its_default_flags() {
    for lab in LABS {
        assert!(!simulate(lab, Variant::Buggy, &Settings::default()).kinds().is_empty(), "{lab:?}");
    }
}

/// A row of `defects.jsonl`. One with no defect is an input on which the buggy program is sound.
#[derive(Debug, Deserialize)]
struct Trigger {
    lab: String,
    flags: String,
    defect: Option<String>,
    #[serde(default)]
    expect: Vec<String>,
    ramp: Option<u32>,
    rows: Option<usize>,
    dim: Option<usize>,
    plant: Option<(usize, serde_json::Value)>,
    #[serde(default)]
    fixed_refuses: bool,
}

impl Trigger {
    fn settings(&self) -> Settings {
        if let Some(n) = self.ramp {
            return with_data(&self.flags, 1, (0..n).map(f64::from));
        }
        let Some(rows) = self.rows else { return flags(&self.flags).into() };
        let dim = self.dim.unwrap_or(1);
        let mut values: Vec<_> =
            (0..rows * dim).map(|i| ((i / dim + i % dim) % 2) as f64).collect();
        if let Some((row, value)) = &self.plant {
            values[row * dim] = value.as_f64().unwrap_or(f64::NAN);
        }
        let model = self.dim.map(|dim| mixture(vec![vec![0.0; dim]; 3]));
        Settings { model, ..with_data(&self.flags, dim, values) }
    }
}

#[test]
fn known_triggers_are_named_and_sound_inputs_pass() {
    let triggers: Vec<Trigger> =
        include_str!("defects.jsonl").lines().map(|l| serde_json::from_str(l).unwrap()).collect();
    assert_eq!(triggers.len(), 28);
    for case in triggers {
        let lab = lab(&case.lab);
        let settings = case.settings();
        let Some(defect) = &case.defect else {
            assert_clean(&simulate(lab, Variant::Buggy, &settings), &case);
            continue;
        };
        let run = simulate(lab, only(lab, defect), &settings);
        let is_named = run.kinds().iter().any(|kind| case.expect.contains(&kind.to_string()));
        assert!(is_named, "{case:?}: {}", outcome(&run));
        let fixed = simulate(lab, Variant::Fixed, &settings);
        assert_clean(&fixed, &case);
        assert_eq!(matches!(fixed.error, Some(Error::Declined(_))), case.fixed_refuses, "{case:?}");
    }
}

#[test]
fn count_overflow_gives_the_value_seen_on_hardware() {
    let variance = lab("variance");
    let settings = flags("--n 131072 --data ramp").into();
    let run = simulate(variance, only(variance, "count-overflow"), &settings);
    assert_eq!(result(&run), 1_431_393_621.25);
    assert_eq!(run.reference, Some(1_431_655_765.25.into()));
}

#[test]
fn each_fix_of_the_variance_leaves_the_next_defect() {
    let variance = lab("variance");
    for pair in variance.defects.windows(2) {
        let settings = Settings::default().showing(variance, &pair[1]);
        let before = simulate(variance, Variant::FixedThrough(&pair[0]), &settings);
        let after = simulate(variance, Variant::FixedThrough(&pair[1]), &settings);
        let shows = |kinds: Vec<Kind>| kinds.iter().any(|kind| pair[1].kinds.contains(kind));
        assert!(shows(before.kinds()), "{}", outcome(&before));
        assert!(!shows(after.kinds()), "{}", outcome(&after));
    }
}

fn surveyed(name: &str, typed: &str) -> Survey {
    let problem = Problem::new(lab(name), &flags(typed).into()).unwrap();
    let buggy =
        LabProgram::new(problem.lab, Variant::Buggy).simulate(&problem, None, None).unwrap();
    survey(&problem, &buggy).unwrap()
}

fn named(survey: &Survey, state: DefectState) -> Vec<&str> {
    let effects = survey.effects.iter().filter(|effect| effect.state == state);
    effects.map(|effect| effect.defect.name).collect()
}

#[test]
fn a_survey_tells_biting_defects_from_hidden_and_masked_ones() {
    let default = surveyed("variance", "");
    assert_eq!(named(&default, DefectState::Bites), ["count-slot"]);
    assert_eq!(named(&default, DefectState::Hidden).len(), 6);
    assert_eq!(default.unexplained, []);

    // While count-slot keeps the counts small, their product cannot overflow.
    assert_eq!(
        named(&surveyed("variance", "--n 131072 --data ramp"), DefectState::Masked),
        ["count-overflow"]
    );
    // The original drops the odd element, so no thread is left without a partner.
    assert_eq!(named(&surveyed("variance", "--n 1001"), DefectState::Masked), ["tail-read"]);
}

#[test]
fn a_survey_covers_inherited_defects_and_admits_what_it_cannot_explain() {
    let bincount = surveyed("bincount", "--n 1000 --block 16");
    assert_eq!(named(&bincount, DefectState::Bites), ["partials-overflow", "in-place"]);
    assert_eq!(surveyed("dot", "--n 4096 --block 1024").unexplained, [Kind::OutOfBounds]);
}

#[test]
fn every_variant_reaches_a_verdict_on_awkward_launches() {
    for (lab, defect) in LABS.iter().flat_map(|&lab| lab.all_defects().map(move |d| (lab, d))) {
        for typed in
            ["--n 1 --block 1", "--n 9 --block 1", "--n 200 --block 24", "--n 2100 --block 1000"]
        {
            for shape in [DataShape::Original, DataShape::Negative] {
                let settings = flags(typed).shape(shape).into();
                for variant in [Variant::Only(defect), Variant::FixedThrough(defect)] {
                    let run = simulate(lab, variant, &settings);
                    assert!(run.correct || !run.kinds().is_empty(), "{typed}: {}", outcome(&run));
                }
            }
        }
    }
}

#[test]
fn some_schedule_makes_the_in_place_race_wrong_and_replays() {
    let reduce = lab("reduce");
    let defect = reduce.defect("in-place").unwrap();
    let problem = Problem::new(reduce, &Settings::default().showing(reduce, defect)).unwrap();
    let program = LabProgram::new(reduce, Variant::Only(defect));
    let in_order = program.simulate(&problem, None, None).unwrap();
    assert!(in_order.correct, "{}", outcome(&in_order));

    let wrong = program.find_wrong_schedule(&problem, &in_order).unwrap().expect("a schedule");
    assert!(!wrong.correct);
    assert_eq!(program.simulate(&problem, wrong.schedule, None).unwrap().result, wrong.result);
}

#[test]
fn the_original_host_loop_hangs_with_one_thread_a_block() {
    for name in ["reduce", "bincount"] {
        let settings = flags("--n 10 --block 1").into();
        let run = simulate(lab(name), Variant::Buggy, &settings);
        assert!(matches!(run.error, Some(Error::Hang(_))), "{}", outcome(&run));
        assert!(run.kinds().contains(&Kind::Hang));
        assert_clean(&simulate(lab(name), Variant::Fixed, &settings), name);
    }
}

#[test]
fn buggy_bincount_stops_at_6144_bins_and_fixed_takes_over_a_million() {
    let run =
        |variant, max: i64| simulate(lab("bincount"), variant, &with_data("", 1, [0, max, max]));
    assert_clean(&run(Variant::Buggy, 6143), 6143);
    for max in [6144, 12_287, 12_288, 1 << 20] {
        assert_eq!(run(Variant::Buggy, max).kinds(), [Kind::LaunchError]);
        let fixed = run(Variant::Fixed, max);
        assert_clean(&fixed, max);
        assert!(fixed.result.as_ref().and_then(Answer::bins).unwrap().ends_with(&[2]));
    }
}

#[test]
fn every_fix_is_a_diff_of_real_code() {
    for (lab, defect) in every_defect() {
        let changes = lab.fix(defect);
        let places = usize::from(defect.kernel) + usize::from(!defect.host.is_empty());
        assert!(places > 0 && changes.len() == places, "{}", defect.name);
        for change in changes {
            assert_ne!(change.before, change.after, "{}", defect.name);
            let on_disk = std::fs::read_to_string(crate::support::project_path(&change.after_path));
            assert_eq!(change.after, on_disk.unwrap());
        }
    }
    let atomic = lab("dot-atomic");
    let diff = atomic.fix(&atomic.defects[0])[0].unified();
    assert!(diff.contains("\n+    device.write(total, &0f32"), "{diff}");
}

#[test]
fn a_hosts_fix_is_shown_in_cuda_first() {
    for (lab, defect) in every_defect().filter(|(_, defect)| !defect.host.is_empty()) {
        let diff = lab.fix(defect).last().unwrap().unified();
        let (cuda, _rust) = diff.split_once("--- src/labs/").unwrap();
        assert!(cuda.contains("\n+ ") && !cuda.contains("// CUDA"), "{}: {diff}", defect.name);
    }
}
