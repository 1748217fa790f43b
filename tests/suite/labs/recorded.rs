//! `recorded.jsonl` holds what the original programs returned on an H100 with CUDA 13.0.

use reduction_lab::labs::{Settings, Variant};
use serde::Deserialize;

use super::{assert_clean, lab, mixture, result, simulate, with_data};

#[derive(Debug, Deserialize)]
struct Recording {
    lab: String,
    flags: String,
    n: usize,
    dim: Option<usize>,
    seed: u32,
    range: (i32, i32),
    reference: f64,
    /// A number, or "-inf".
    original: serde_json::Value,
}

impl Recording {
    /// The recorded inputs came from one linear congruential stream.
    fn settings(&self) -> Settings {
        let mut state = self.seed;
        let mut draw = |count: usize, (low, high): (i32, i32)| -> Vec<f64> {
            let next = |_| {
                state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345) & 0x7fff_ffff;
                f64::from(low + (state >> 16) as i32 % (high - low + 1))
            };
            (0..count).map(next).collect()
        };
        if let Some(dim) = self.dim {
            let points = draw(self.n * dim, self.range).into_iter().map(|x| x / 8.0);
            let mean = |_| draw(dim, (-4, 4)).into_iter().map(|x| x as f32 / 8.0).collect();
            let model = Some(mixture((0..3).map(mean).collect()));
            return Settings { model, ..with_data(&self.flags, dim, points) };
        }
        let first = draw(self.n, self.range);
        if self.flags.contains("inner-product") {
            let pairs = first.into_iter().zip(draw(self.n, self.range));
            return with_data(&self.flags, 2, pairs.flat_map(|(a, b)| [a, b]));
        }
        with_data(&self.flags, 1, first)
    }

    #[track_caller]
    fn assert_near(&self, got: f64, wanted: f64) {
        let tolerance = if self.dim.is_some() { 1e-5 } else { 1e-12 };
        let error = (got - wanted) / wanted;
        assert!(got == wanted || error.abs() <= tolerance, "{got} is not {wanted} in {self:?}");
    }
}

fn recordings() -> Vec<Recording> {
    let lines = include_str!("recorded.jsonl").lines();
    let recordings: Vec<_> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(recordings.len(), 45);
    recordings
}

#[test]
fn buggy_returns_what_the_originals_returned() {
    for case in recordings() {
        let original = case.original.to_string().trim_matches('"').parse().unwrap();
        let run = simulate(lab(&case.lab), Variant::Buggy, &case.settings());
        case.assert_near(result(&run), original);
    }
}

#[test]
fn fixed_returns_the_recorded_reference_with_no_finding() {
    for case in recordings() {
        let run = simulate(lab(&case.lab), Variant::Fixed, &case.settings());
        case.assert_near(result(&run), case.reference);
        assert_clean(&run, &case);
    }
}
