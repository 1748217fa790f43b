//! The architectures for which a file has different code.

use super::constants::NameScope;
use super::tokens::CppSource;
use crate::compiler::Arch;
use crate::compiler::lexer::CppToken;
use crate::input::Number;

/// Those that brought new instructions, for a test that cannot be read.
const GENERATIONS: [u32; 4] = [80, 90, 100, 120];
/// `__CUDA_ARCH__` for the GPUs that are too old to compile for.
const RETIRED: [u32; 6] = [300, 350, 500, 530, 600, 700];

impl CppSource {
    /// The oldest architecture on each side of the file's tests, oldest first.
    pub fn architectures(&self) -> Vec<Arch> {
        let mut seen = Vec::new();
        let mut is_new = |arch: &Arch| {
            let outcomes = self.outcomes(10 * arch.number());
            let is_new = !seen.contains(&outcomes);
            seen.push(outcomes);
            is_new
        };
        Arch::ALL.into_iter().filter(|arch| is_new(arch)).collect()
    }

    /// Whether some of its code is only for GPUs older than any that can be compiled for.
    pub fn has_retired_branch(&self) -> bool {
        let oldest = self.outcomes(10 * Arch::OLDEST.number());
        RETIRED.iter().any(|&retired| self.outcomes(retired) != oldest)
    }

    /// How each test of the architecture comes out, when `__CUDA_ARCH__` has this value.
    fn outcomes(&self, value: u32) -> Vec<i128> {
        let scope = || {
            NameScope::new(self, self.tokens.len())
                .binding("__CUDA_ARCH__", Number::Integer(value.into()))
        };
        let generation = GENERATIONS.iter().filter(|&&first| value >= 10 * first).count() as i128;
        let mut outcomes = Vec::new();
        for line in &self.arch_lines {
            for at in (0..line.len()).filter(|&at| is_test(line, at)) {
                let compared = comparison(line, at).and_then(|tokens| scope().integer(&tokens));
                outcomes.push(compared.unwrap_or(generation));
            }
        }
        outcomes
    }
}

/// Asking only whether `__CUDA_ARCH__` is defined tells the device from the host.
fn is_test(line: &[CppToken], at: usize) -> bool {
    let name = &line[at].text;
    let before = line[..at].iter().rfind(|token| **token != "(");
    let asks_if_defined =
        before.is_some_and(|token| ["defined", "ifdef", "ifndef"].contains(&&*token.text));
    let is_libcudacxx = name.starts_with("NV_") && name.contains("_SM_");
    (name == "__CUDA_ARCH__" && !asks_if_defined) || is_libcudacxx
}

/// The token at `at`, with the operator and the operand beside it.
fn comparison(line: &[CppToken], at: usize) -> Option<Vec<CppToken>> {
    let is_bare = |token: &&CppToken| !["(", ")"].contains(&&*token.text);
    let compares = |three: &Vec<CppToken>| {
        three.len() == 3 && ["<", "<=", ">", ">=", "==", "!="].contains(&&*three[1].text)
    };
    let after: Vec<CppToken> = line[at..].iter().filter(is_bare).take(3).cloned().collect();
    let mut before: Vec<CppToken> =
        line[..=at].iter().rev().filter(is_bare).take(3).cloned().collect();
    before.reverse();
    [after, before].into_iter().find(compares)
}

#[cfg(test)]
mod tests {
    use super::CppSource;
    use crate::compiler::{CompileOptions, Unit};

    #[test]
    fn each_side_of_each_test_gets_one_architecture() {
        for (source, wanted) in [
            ("#ifdef __CUDA_ARCH__", &[75][..]),
            ("#if __CUDA_ARCH__ < 600", &[75]),
            ("#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ >= 800)", &[75, 80]),
            ("#if 0\n#elif 900 <= __CUDA_ARCH__\n#elif __CUDA_ARCH__ == 860", &[75, 86, 90]),
            ("#define AMPERE 800\nif (__CUDA_ARCH__ > AMPERE) {}", &[75, 86]),
            ("#define MAJOR (__CUDA_ARCH__ / 100)", &[75, 80, 90, 100, 120]),
        ] {
            let read =
                CppSource::read(&Unit::from_text("k.cu", source), &CompileOptions::default());
            let found: Vec<u32> = read.architectures().iter().map(|arch| arch.number()).collect();
            assert_eq!(found, wanted, "{source}");
        }
    }
}
