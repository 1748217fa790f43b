//! The architectures for which a file has different code.

use itertools::Itertools;

use super::tokens::CppSource;
use crate::compiler::{Arch, CompileOptions, Unit};

/// Those that brought new instructions, for a test that cannot be read.
const GENERATIONS: [u32; 4] = [80, 90, 100, 120];
/// The GPUs that are too old to compile for.
const RETIRED: [u32; 6] = [30, 35, 50, 53, 60, 70];

#[derive(Default)]
pub struct Architectures {
    /// The oldest on each side of the file's tests, oldest first. None if it has no test.
    pub distinct: Vec<Arch>,
    /// Some of its code is only for GPUs older than any that can be compiled for.
    pub has_retired: bool,
}

impl Architectures {
    pub fn of(unit: &Unit, options: &CompileOptions) -> Architectures {
        let outcomes = |number: u32| {
            let generation = GENERATIONS.partition_point(|&first| first <= number);
            let tests = CppSource::read_for(number, unit, options).arch_tests;
            tests.iter().map(|holds| holds.map_or(generation, usize::from)).collect_vec()
        };
        let oldest = outcomes(Arch::OLDEST.number());
        if oldest.is_empty() {
            return Architectures::default();
        }
        Architectures {
            distinct: Arch::ALL.into_iter().unique_by(|arch| outcomes(arch.number())).collect(),
            has_retired: RETIRED.into_iter().any(|number| outcomes(number) != oldest),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Architectures, CompileOptions, Unit};

    #[test]
    fn each_side_of_each_test_gets_one_architecture() {
        for (source, wanted) in [
            ("#ifdef __CUDA_ARCH__", &[75][..]),
            ("#if __CUDA_ARCH__ < 600", &[75]),
            ("#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ >= 800)", &[75, 80]),
            ("#if 0\n#elif 900 <= __CUDA_ARCH__\n#elif __CUDA_ARCH__ == 860", &[75, 86, 90]),
            ("if (__CUDA_ARCH__ > AMPERE) {}", &[75, 80, 90, 100, 120]),
        ] {
            let found =
                Architectures::of(&Unit::from_text("k.cu", source), &CompileOptions::default());
            assert!(found.distinct.iter().map(|it| it.number()).eq(wanted.to_vec()), "{source}");
        }
    }
}
