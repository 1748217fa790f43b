//! Array answers: their references, what a report says of them, and `--reference` and `--dump`.

use std::fs;

use half::{bf16, f16};
use reduction_lab::base::value::{Column, Type};
use reduction_lab::reduction::reference::{Affine, Rules};
use reduction_lab::reduction::{Answer, AnswerShape, Mismatch, Op, Reference};
use serde_json::json;

use crate::recorded::run;
use crate::support::Output;

const RMS_NORM: &str = "check book/src/examples/rms-norm.cu --reference book/src/examples/rms-norm-serial.cu --device sim";

fn rules(result: Type) -> Rules {
    Rules { result, depth: usize::MAX, nan_may_vanish: true }
}

fn values(reference: &Reference) -> Vec<f64> {
    reference.answer.as_ref().unwrap().values.floats().collect()
}

fn by_rows(op: Op, input: &[f32], row_len: usize, result: Type) -> Reference {
    Reference::by_rows(op, &[Column::of(input)], row_len, rules(result)).unwrap()
}

fn check(line: &str) -> Output {
    run(&format!("check tests/verdicts/arrays/{line} --device sim"))
}

#[test]
fn each_row_has_an_answer_of_its_own() {
    let input = [1.0, 5.0, 5.0, 7.0, -2.0, -2.0];
    assert_eq!(values(&by_rows(Op::Sum, &input, 3, Type::F32)), [11.0, 3.0]);
    assert_eq!(values(&by_rows(Op::Argmax, &input, 3, Type::I32)), [1.0, 0.0]);
    assert_eq!(values(&by_rows(Op::Argmin, &input, 3, Type::I32)), [0.0, 1.0]);
    assert_eq!(values(&by_rows(Op::Scan, &input, 3, Type::F32)), [1.0, 6.0, 11.0, 7.0, 5.0, 3.0]);
    assert_eq!(
        values(&by_rows(Op::ExclusiveScan, &input, 4, Type::F32)),
        [0.0, 1.0, 6.0, 11.0, 0.0, -2.0]
    );

    let swapped = Answer { values: Column::of(&[3f32, 11.0]), shape: AnswerShape::Rows };
    let mismatch = by_rows(Op::Sum, &input, 3, Type::F32).mismatch(&swapped);
    assert_eq!(mismatch, Some(Mismatch { first: 0, count: 2 }));
}

#[test]
fn a_softmax_takes_masks_and_holds_its_small_values_to_their_own_size() {
    let masked = by_rows(Op::Softmax, &[1000.0, f32::NEG_INFINITY, 1000.0], 3, Type::F32);
    assert_eq!(values(&masked), [0.5, 0.0, 0.5]);

    let reference = by_rows(Op::Softmax, &[0.0, 20.0], 2, Type::F32);
    let answer =
        |small: f32| Answer { values: Column::of(&[small, 1.0]), shape: AnswerShape::Matrix(2) };
    assert!(reference.accepts(&answer((-20f32).exp())));
    assert!(!reference.accepts(&answer(1.01 * (-20f32).exp())));
}

#[test]
fn a_layer_norm_applies_its_gain_bias_and_epsilon() {
    let affine = Affine {
        gain: Some(Column::of(&[2f32, 4.0])),
        bias: Some(Column::of(&[0f32, 1.0])),
        epsilon: 3.0,
    };
    let reference = Reference::layernorm(&Column::of(&[4f32, 6.0]), 2, &affine, rules(Type::F32));
    assert_eq!(values(&reference.unwrap()), [-1.0, 3.0]);
}

#[test]
fn a_narrow_input_buys_no_tolerance_and_a_narrow_result_one_rounding() {
    let ones = [Column::of(&[bf16::ONE; 5000])];
    assert_eq!(Reference::of(Op::Sum, &ones, rules(Type::F32)).unwrap().tolerance(), 0.0);

    let ones = [Column::of(&[f16::ONE; 5001])];
    let reference = Reference::of(Op::Sum, &ones, rules(Type::F16)).unwrap();
    assert!(reference.accepts(&f16::from_f32(5001.0).into()));
    assert!(!reference.accepts(&f16::from_f32(4992.0).into()));
}

#[test]
fn a_result_that_rounding_swamps_is_not_called_right() {
    let said = run("run tree --fixed --values 1e16,1,-1e16,1 --block 1 --device sim").success();
    assert!(said.contains("not judged") && !said.contains("right"), "{said}");
}

#[test]
fn lineage_names_the_row_and_its_columns() {
    for (line, message) in [
        ("layernorm.cu --op layernorm --size 32x2 -D FIRST_GAP=8", "row 0 misses columns 16 to 31"),
        ("softmax.cu --op softmax --size 8x4 -D READS_ROW_ZERO", "row 1 is made from row 0"),
        (
            "by-rows.cu --op sum --rows --size 8x4 -D END=cols+(blockIdx.x==2)",
            "row 2 takes in row 3",
        ),
        ("scan.cu --op scan --n 8 -D FIRST=1", "output 1 misses element 0"),
        (
            "scan-sized-by-n.cu --op exclusive-scan --n 8 -D FLIP=1",
            "output 1 misses element 0, and takes values of element 1",
        ),
        ("argmax.cu --op argmax --values 1,7,7 -D TIE_BY_THREAD", "a tie goes to the first index"),
    ] {
        let report = check(&format!("{line} --json")).json();
        let finding = &report["runs"][0]["findings"][0];
        assert!(finding["message"].as_str().unwrap().contains(message), "{line}: {finding:#}");
    }
}

#[test]
fn a_wrong_array_shows_its_first_wrong_element_and_the_block_that_made_it() {
    let flags = "softmax.cu --op softmax --size 8x4 -D READS_ROW_ZERO";
    let report = check(&format!("{flags} --json")).json();
    let shown = &report["runs"][0];
    assert_eq!(shown["result"]["shape"], json!([4, 8]));
    assert_eq!([&shown["mismatch"]["index"], &shown["mismatch"]["count"]], [8, 24]);

    let picture = run(&format!("trace tests/verdicts/arrays/{flags}")).success();
    assert!(picture.contains("block 1 of") && picture.contains("row 1, column 0"), "{picture}");
}

#[test]
fn a_serial_reference_gives_values_and_inputs() {
    assert!(run(RMS_NORM).success().contains("Passed"));
    let failed = run(&format!("{RMS_NORM} -D FIRST_GAP=8 --size 32x2"));
    assert_eq!(failed.status, 1);
    assert!(failed.stdout.contains("`y[0]` misses elements 16 to 31"), "{}", failed.stdout);

    let other = check("scan.cu --reference book/src/examples/rms-norm-serial.cu").failure(2);
    assert!(other.contains("3 parameters"), "{other}");
}

#[test]
fn a_dump_reads_back_and_replaces_only_a_dump() {
    let folder = tempfile::tempdir().unwrap();
    let [table, dump, other] = ["x.csv", "y.npy", "z.npy"].map(|name| folder.path().join(name));
    fs::write(&table, "1,2,3\n40,50,60\n").unwrap();
    let sums = |to: &std::path::Path| {
        check(&format!(
            "by-rows.cu --op sum --rows --input {} --dump {}",
            table.display(),
            to.display()
        ))
    };
    sums(&dump).success();
    sums(&dump).success();
    let read_back =
        run(&format!("run tree --fixed --op max --input {} --device sim --json", dump.display()));
    assert_eq!(read_back.json()["runs"][0]["result"], 150.0);

    fs::write(&other, "someone's data").unwrap();
    assert!(sums(&other).failure(2).contains("lab did not write it"));
    assert_eq!(fs::read_to_string(&other).unwrap(), "someone's data");
}
