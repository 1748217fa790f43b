//! Defaults, seeded data and refusals.

use reduction_lab::base::value::Column;
use reduction_lab::labs;
use reduction_lab::labs::{Flags, LABS, Problem, Settings};
use reduction_lab::reduction::{DataShape, Op};

use super::{flags, lab, mixture, with_data};

#[track_caller]
fn assert_refused(name: &str, settings: Settings, words: &str) {
    let Err(refusal) = Problem::new(lab(name), &settings) else {
        panic!("{name} took {settings:?}")
    };
    assert!(refusal.0.contains(words), "`{refusal}` lacks `{words}`");
}

#[test]
fn bad_flags_are_refused_by_name() {
    let cases = [
        ("dot", "--block 0", "from 1 to 1024 threads"),
        ("tree", "--block 1025", "from 1 to 1024 threads"),
        ("variance", "--n 0", "empty"),
        ("variance", "--n 33554433", "past the limit of 33554432"),
        ("likelihood", "--n 18446744073709551615", "past the limit"),
        ("variance", "--op sum", "does not take --op sum"),
        ("reduce", "--op max-abs", "it computes min, max, sum"),
        ("tree", "--spare-blocks 1", "does not take --spare-blocks; it belongs to reduce"),
        ("reduce", "--spare-blocks 4294967295", "past the limit"),
        ("dot", "--dim 3", "does not take --dim"),
        ("likelihood", "--dim 0", "from 1 to 1024"),
        ("likelihood", "--n 1000000 --dim 1000", "coordinates"),
        ("reduce", "--data nan", "integers"),
    ];
    for (name, typed, words) in cases {
        assert_refused(name, flags(typed).into(), words);
    }
}

#[test]
fn bad_data_is_refused_with_its_cause() {
    assert_refused("reduce", with_data("", 1, [1.0, 2.5]), "2.5");
    assert_refused("reduce", with_data("--op sum", 1, [i64::MAX, 1]), "does not fit in i64");
    assert_refused("dot", with_data("", 2, [1e39, 1.0]), "f32");
    assert_refused("dot", with_data("", 2, [1e30, 1e30]), "overflows f32");
    assert_refused("tree", with_data("", 1, [1e308, 1e308]), "overflows f64");
    assert_refused("variance", with_data("", 1, [1e200, -1e200]), "overflows f64");
    assert_refused("likelihood", with_data("", 1, [1e20]), "overflows f32");
    assert_refused("dot", with_data("", 1, [1.0]), "needs 2 numbers a row");
    assert_refused("tree", with_data("--n 3", 1, [1.0]), "--n is 3");
    assert_refused("tree", with_data("--data ones", 1, [1.0]), "--data");
    assert_refused("tree", with_data("", 1, [0.0; 0]), "empty");
    assert_refused("bincount", with_data("", 1, [i64::MAX]), "past the limit of 4194304");
}

#[test]
fn a_model_must_fit_the_points() {
    let model = Some(mixture(vec![vec![0.0; 3]; 3]));
    let with_model = |settings| Settings { model: model.clone(), ..settings };
    assert_refused("likelihood", with_model(with_data("", 2, [0.0, 0.0])), "dimension 3");
    assert_refused("likelihood", with_model(flags("--dim 2").into()), "dimension 3");
    assert_refused("dot", with_model(Settings::default()), "does not take --model");
    assert_eq!(Problem::new(lab("likelihood"), &with_model(Settings::default())).unwrap().dim, 3);
}

#[test]
fn unknown_names_list_the_known_ones() {
    assert!(labs::find("varience").unwrap_err().0.contains("variance"));
    assert!(lab("bincount").defect("halving").unwrap_err().0.contains("in-place"));
}

#[test]
fn integers_above_2_to_the_53_stay_exact() {
    let values = [(1i64 << 53) + 1, i64::MIN];
    let problem = Problem::new(lab("reduce"), &with_data("--op max", 1, values)).unwrap();
    assert_eq!(problem.columns[0], Column::of(&values));
    assert_eq!(problem.reference.answer, Some(values[0].into()));
}

#[test]
fn a_seed_fixes_the_data_and_a_longer_input_extends_a_shorter() {
    let data = |seed, n| {
        let settings = Settings { seed, ..Flags::NONE.n(n).into() };
        Problem::new(lab("dot"), &settings).unwrap().columns[1].floats().collect::<Vec<_>>()
    };
    assert_eq!(data(None, 50), data(Some(1), 99)[..50]);
    assert_ne!(data(Some(2), 50), data(Some(1), 50));
}

#[test]
fn a_problems_flags_ask_for_the_same_problem() {
    for lab in LABS {
        let problem =
            Problem::new(lab, &Flags::NONE.n(77).shape(DataShape::Negative).into()).unwrap();
        let again = Problem::new(lab, &flags(&problem.flags().args().join(" ")).into()).unwrap();
        assert_eq!(
            (again.flags(), again.reference.answer),
            (problem.flags(), problem.reference.answer)
        );
    }
}

#[test]
fn a_defects_flags_give_way_to_the_users() {
    let nan_order = lab("tree").defect("nan-order").unwrap();
    let shown = with_data("--block 8", 1, [1.0]).showing(lab("tree"), nan_order);
    assert_eq!(shown.flags, Flags::NONE.op(Op::Max).block(8));
}
