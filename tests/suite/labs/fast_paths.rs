//! The fast paths of the interpreter and the checkers change no result and no finding.

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use reduction_lab::base::finding::Finding;
use reduction_lab::device::{LaunchRecord, Simulator, SimulatorOptions};
use reduction_lab::engine::checkers::{Combine, Correctness};
use reduction_lab::labs::{Flags, LABS, Lab, LabProgram, Problem, Settings, Variant};

/// The result is text, so that one NaN equals another.
fn observe(
    mut simulator: Simulator,
    program: &LabProgram,
    problem: &Problem,
) -> (String, Vec<Finding>, Vec<LaunchRecord>) {
    let result = program.drive(&mut simulator, problem);
    let correctness = match &result {
        Ok(answer) => problem.reference.judge(&mut simulator, answer).correctness,
        Err(_) => Correctness::Stopped,
    };
    let diagnosis = simulator.finish(&correctness);
    (format!("{result:?}"), diagnosis.findings, diagnosis.launches)
}

fn assert_same(lab: &'static Lab, variant: Variant, settings: &Settings, schedule: Option<u64>) {
    let (program, problem) = (LabProgram::new(lab, variant), Problem::new(lab, settings).unwrap());
    let case = format!("{lab:?} {variant} {:?}, schedule {schedule:?}", settings.flags.args());
    for combine in [problem.op.combine(), Combine::Presumed] {
        let options = SimulatorOptions { combine, schedule, instrument: None };
        let fast = observe(Simulator::new(options), &program, &problem);
        let plain = observe(Simulator::new(options).lane_by_lane(), &program, &problem);
        assert_eq!(fast.0, plain.0, "{case}, {combine:?}");
        assert_eq!(fast.1, plain.1, "{case}, {combine:?}");
        assert_eq!(fast.2, plain.2, "{case}, {combine:?}");
    }
}

#[test]
fn each_defect_shows_alike_lane_by_lane() {
    LABS.par_iter().for_each(|lab| {
        for defect in lab.defects {
            for schedule in [None, Some(1)] {
                assert_same(
                    lab,
                    Variant::Only(defect),
                    &Settings::default().showing(lab, defect),
                    schedule,
                );
            }
        }
    });
}

#[test]
fn each_lab_runs_alike_lane_by_lane_at_awkward_sizes() {
    let sizes = [
        (1, 32, None),
        (33, 7, Some(1)),
        (257, 96, Some(2)),
        (1000, 64, Some(3)),
        (1025, 256, None),
    ];
    LABS.par_iter().for_each(|lab| {
        let defects = lab.defects.iter().map(Variant::Only);
        for variant in [Variant::Buggy, Variant::Fixed, Variant::Tuned].into_iter().chain(defects) {
            for &op in lab.ops {
                for (n, block, schedule) in sizes {
                    assert_same(
                        lab,
                        variant,
                        &Flags::NONE.op(op).n(n).block(block).into(),
                        schedule,
                    );
                }
            }
        }
    });
}
