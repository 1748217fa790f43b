//! The headers' maths, against `libm` and against nvcc.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use reduction_lab::base::value::Type;
use reduction_lab::compiler::clang::Clang;
use reduction_lab::compiler::nvcc::Nvcc;
use reduction_lab::compiler::{Compiler, Unit};
use reduction_lab::device::{Content, Device, Kernel, Launch, Purpose, Simulator};

use super::{compile, kernel};

/// How far from `libm` a result may be, in units in the last place.
const FLOAT_ULPS: u32 = 2;
const DOUBLE_ULPS: u64 = 16;

const POINTS: usize = 4096;

type Reference = fn(f64, f64) -> f64;

/// Each function's name, its arguments and its reference.
macro_rules! functions {
    ($($unary:ident)*; $($binary:ident)*) => {[
        $((stringify!($unary), "x", (|x, _| libm::$unary(x)) as Reference),)*
        $((stringify!($binary), "x, y", libm::$binary),)*
        // `libm` gives a number for some negative arguments.
        ("acosh", "x", |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    ]};
}

/// Every pair of some awkward numbers, and then random ones of every size.
fn points() -> (Vec<f64>, Vec<f64>) {
    let sizes =
        [0.0, 1e-310, 1e-40, 0.5, 1.0, 2.0, 2.5, 3.0, 10.0, 88.7, 103.0, 709.7, 745.0, 1e22];
    let sizes = sizes.into_iter().chain([f32::MAX.into(), f64::MAX, f64::INFINITY, f64::NAN]);
    let awkward: Vec<f64> = sizes.flat_map(|size| [size, -size]).collect();
    let pairs = awkward.iter().flat_map(|&x| awkward.iter().map(move |&y| (x, y)));
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut up_to = move |limit: f64| random.random_range(-limit..limit);
    let scattered = (0..).map(|index: usize| {
        let limits = [1.0, 5.0, 100.0, 740.0, up_to(100.0).exp2(), up_to(1000.0).exp2()];
        (up_to(limits[index % limits.len()]), up_to(30.0))
    });
    pairs.chain(scattered).take(POINTS).unzip()
}

fn evaluate(kernel: &Kernel, xs: &[f64], ys: &[f64]) -> Vec<f64> {
    let device: &mut dyn Device = &mut Simulator::new(Default::default());
    let [x, y] = [xs, ys].map(|values| device.upload("in", values, Content::Constant).unwrap());
    let out = device.alloc("out", Type::F64, POINTS).unwrap();
    let args = vec![x.into(), y.into(), out.into()];
    device.launch(&Launch::new(kernel, POINTS as u32 / 64, 64, 0, args)).unwrap();
    device.download(out, Purpose::Intermediate).unwrap()
}

#[test]
#[ignore = "needs clang"]
fn each_function_is_close_to_libms() {
    let functions = functions![
        exp exp2 exp10 expm1 log log2 log10 log1p cbrt round sin cos tan asin acos atan sinh cosh
        tanh asinh atanh erf erfc;
        pow atan2 hypot fmod fdim
    ];
    let mut source = String::new();
    for (name, arguments, _) in functions {
        for ty in ["float", "double"] {
            source += &format!(
                "__global__ void {name}_{ty}(const double *xs, const double *ys, double *out) {{
                    int i = blockIdx.x * blockDim.x + threadIdx.x;
                    {ty} x = xs[i], y = ys[i];
                    out[i] = {name}({arguments});
                }}\n"
            );
        }
    }
    let module = compile(&Clang::find().unwrap(), &Unit::from_text("maths.cu", source));
    let (xs, ys) = points();
    for (name, _, reference) in functions {
        let floats = evaluate(&kernel(&module, &format!("{name}_float")), &xs, &ys);
        let doubles = evaluate(&kernel(&module, &format!("{name}_double")), &xs, &ys);
        for (index, (&x, &y)) in xs.iter().zip(&ys).enumerate() {
            let got = floats[index] as f32;
            let want = reference((x as f32).into(), (y as f32).into()) as f32;
            let is_close = got.to_bits().abs_diff(want.to_bits()) <= FLOAT_ULPS;
            assert!(
                is_close || got.is_nan() && want.is_nan(),
                "{name}f({x}, {y}) = {got}, not {want}"
            );

            let got = doubles[index];
            let want = reference(x, y);
            let is_close = got.to_bits().abs_diff(want.to_bits()) <= DOUBLE_ULPS;
            assert!(
                is_close || got.is_nan() && want.is_nan(),
                "{name}({x}, {y}) = {got}, not {want}"
            );
        }
    }
}

/// A kernel may count its levels by a logarithm, or its strides by a power.
#[test]
#[ignore = "needs nvcc and clang"]
fn a_whole_number_is_missed_just_where_nvcc_misses_it() {
    // `x` is `base` to the power `k`.
    let formulas = [
        "log2(x)",
        "log2f(x)",
        "__log2f(x)",
        "log10(x)",
        "log10f(x)",
        "log(x) / log(base)",
        "logf(x) / logf(base)",
        "logf(x) / log(base)",
        "log(x) / M_LN2",
        "pow(base, k)",
        "pow(base, (int)k)",
        "pow((int)base, (int)k)",
        "powf(base, k)",
        "pow((float)base, (int)k)",
        "__powf(base, k)",
        "exp2(k)",
        "exp2f(k)",
        "exp10(k)",
        "sqrt(x)",
        "sqrtf(x)",
        "pow(x, 0.5)",
        "cbrt(x)",
    ];
    let kernel_of = |(index, formula)| {
        format!(
            "__global__ void f{index}(const double *bases, const double *ks, double *out) {{
                int i = blockIdx.x * blockDim.x + threadIdx.x;
                double base = bases[i], k = ks[i], x = 1;
                for (int done = 0; done < k; done++) x *= base;
                out[i] = {formula};
            }}\n"
        )
    };
    let source: String = formulas.iter().enumerate().map(kernel_of).collect();
    let unit = Unit::from_text("whole.cu", source);
    let compilers: [&dyn Compiler; 2] = [&Nvcc::find().unwrap(), &Clang::find().unwrap()];
    let modules = compilers.map(|compiler| compile(compiler, &unit));

    let powers = |base: u32| (0..=(1u32 << 24).ilog(base)).map(move |k| (base as f64, k as f64));
    let points: Vec<_> = [2, 3, 4, 8, 10, 16, 32].into_iter().flat_map(powers).collect();
    let (bases, ks): (Vec<_>, Vec<_>) = points.iter().copied().cycle().take(POINTS).unzip();
    let mut differences = Vec::new();
    for (index, formula) in formulas.iter().enumerate() {
        let [nvcc, clang] =
            modules.each_ref().map(|it| evaluate(&kernel(it, &format!("f{index}")), &bases, &ks));
        for ((base, k), (nvcc, clang)) in points.iter().zip(nvcc.into_iter().zip(clang)) {
            let bounds = |x: f64| [x.floor(), x.ceil()];
            if nvcc < 1e9 && bounds(nvcc) != bounds(clang) {
                differences.push(format!("{formula}, for {base}^{k}: {clang}, not {nvcc}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
