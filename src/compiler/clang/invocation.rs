//! What clang is asked to do: its arguments, and the files that they name.
//!
//! The optimiser may assume that a program has no bugs, and these programs are here for their
//! bugs. So it does little but inline, keep locals in registers and turn small branches into
//! selections, as nvcc does. It adds no access to memory, and moves none.

use std::borrow::Cow;

use include_dir::{Dir, include_dir};

use crate::compiler::dialect::Dialect;
use crate::compiler::lexer::{lex, rewrite};
use crate::compiler::{CompileOptions, LIBRARY, Unit, empty_headers};

static HEADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/compiler/clang/include");

/// Headers that only pass on to another: the names of the first kind, and then that other.
const FORWARDED: [(&str, &str); 3] = [
    (
        "cuda.h builtin_types.h driver_types.h device_functions.h device_atomic_functions.h \
         math_functions.h vector_functions.h cuda_profiler_api.h",
        "cuda_runtime.h",
    ),
    (
        "cuda/std/cfloat cuda/std/climits cuda/std/cmath cuda/std/cstddef cuda/std/cstdint \
         cuda/std/limits cuda/std/type_traits cuda/std/utility",
        "lab/std.h",
    ),
    ("cuda/atomic", "lab/atomic_ref.h"),
];

const HEADER_FOLDER: &str = "lab-include";

const LANGUAGE: &str = "\
    -cc1 -triple nvptx64-nvidia-cuda -aux-triple x86_64-unknown-linux-gnu -fcuda-is-device \
    -fgnuc-version=4.2.1 -D_GNU_SOURCE -fdeclspec -fexceptions -fcxx-exceptions -ffp-contract=fast \
    -nostdsysteminc -nobuiltininc -emit-llvm \
    -debug-info-kind=line-tables-only -fdebug-compilation-dir=.";

/// nvcc only warns of what these name.
const MESSAGES: &str = "\
    -w -Wno-c++11-narrowing -Wno-register -Wno-reserved-user-defined-literal \
    -Wno-missing-template-arg-list-after-template-kw -Wno-non-pod-varargs \
    -ferror-limit 100 -fno-caret-diagnostics";

/// An endless loop, a missing return, a null pointer and an unset variable each stay what they are.
const NO_ASSUMPTIONS: &str = "\
    -O1 -fno-finite-loops -fno-strict-return -fno-delete-null-pointer-checks \
    -no-enable-noundef-analysis -relaxed-aliasing -disable-lifetime-markers";

const OPTIMISER: [&str; 9] = [
    "-inline-threshold=100000",
    // A load is never reused past a store or a barrier, whatever `__restrict__` promises.
    "-earlycse-mssa-optimization-cap=0",
    // This forbids a load that the source does not ask for, since it could race.
    "-force-attribute=sanitize_thread",
    "-simplifycfg-hoist-cond-stores=false",
    "-simplifycfg-merge-cond-stores=false",
    // What both branches do keeps both its lines, and two barriers stay two.
    "-hoist-common-insts=false",
    "-sink-common-insts=false",
    "-switch-to-lookup=false",
    // A loop keeps one way back, where a warp's lanes come together.
    "-keep-loops=true",
];

/// clang has no way to name the passes that are wanted.
const PASSES_LEFT_OUT: &str = "\
    nvvm-intr-range,ipsccp,globalopt,instcombine,libcalls-shrinkwrap,reassociate,\
    loop-instsimplify,loop-simplifycfg,licm,loop-rotate,simple-loop-unswitch,loop-idiom,indvars,\
    loop-deletion,loop-unroll-full,memcpyopt,sccp,bdce,deadargelim,float2int,loop-distribute,\
    loop-vectorize,infer-alignment,loop-load-elim,vector-combine,loop-unroll,loop-sink,\
    div-rem-pairs,tailcallelim";

/// Where one build of clang finds things.
pub(super) struct ClangBuild {
    /// What goes before the path of each of an invocation's files.
    pub work: String,
    /// The C++ library's headers, and then C's. Host code needs them.
    pub system_headers: Vec<String>,
    pub arguments: Vec<String>,
}

impl ClangBuild {
    pub fn yowasp() -> ClangBuild {
        let folders = ["/usr/include/c++/v1", "/usr/include", "/usr/include/wasm32-wasip1"];
        ClangBuild {
            work: String::new(),
            system_headers: folders.map(String::from).into(),
            arguments: ["-D__wasi__", "-include", "lab/wasi_lp64.h"].map(String::from).into(),
        }
    }

    /// The name of a header that is ours or the build's.
    pub fn library_name(&self, path: &str) -> Option<String> {
        let own = format!("{}{HEADER_FOLDER}", self.work);
        let mut folders = self.system_headers.iter().chain([&own]);
        let rest =
            folders.find_map(|folder| path.strip_prefix(folder)?.strip_prefix(['/', '\\']))?;
        Some(format!("{LIBRARY}{rest}"))
    }
}

pub struct Invocation {
    pub arguments: Vec<String>,
    /// What to write first: each file's relative path, with `/` between folders, and its text.
    pub files: Vec<(String, Cow<'static, str>)>,
}

pub struct ClangOutput {
    /// The file [`Invocation::OUTPUT`], if clang succeeded.
    pub ir: Option<String>,
    /// Its standard error.
    pub messages: String,
}

impl Invocation {
    pub const OUTPUT: &str = "lab-unit.ll";

    /// Deep enough that `#include "../../common.h"` finds no stranger's file beside it.
    pub(super) const SOURCE: &str = "1/2/3/4/lab-unit.cu";

    pub(super) fn new(
        unit: &Unit,
        options: &CompileOptions,
        Dialect { arch, standard }: Dialect,
        build: &ClangBuild,
    ) -> anyhow::Result<Invocation> {
        let work = &build.work;
        let fixed =
            [LANGUAGE, MESSAGES, NO_ASSUMPTIONS].into_iter().flat_map(str::split_whitespace);
        let mut arguments: Vec<String> = fixed.map(String::from).collect();
        let mut add = |flag: &str, value: String| arguments.extend([flag.to_owned(), value]);
        add("-target-cpu", format!("sm_{}", arch.number()));
        for option in OPTIMISER {
            add("-mllvm", option.into());
        }
        add("-mllvm", format!("-opt-disable={PASSES_LEFT_OUT}"));
        add("-internal-isystem", format!("{work}{HEADER_FOLDER}"));
        for folder in &build.system_headers {
            add("-internal-isystem", folder.clone());
        }
        add("-internal-isystem", format!("{work}{}", empty_headers::FOLDER));
        add("-o", format!("{work}{}", Invocation::OUTPUT));
        arguments.extend(build.arguments.iter().cloned());
        arguments.extend(["-include", "cuda_runtime.h"].map(String::from));
        // These take longer to read than all the rest, so only a file that may need them gets them.
        if ["std::", "namespace std"].iter().any(|sign| unit.text().contains(sign)) {
            arguments.extend(["-include", "lab/implicit_std.h"].map(String::from));
        }
        arguments.extend([
            standard.into(),
            "-x".into(),
            "cuda".into(),
            format!("{work}{}", Invocation::SOURCE),
        ]);

        let mut files = headers();
        // The folder must be there for a name to climb out of it.
        let empty = options.empty_headers.iter().flat_map(|name| [name, "lab-placeholder"]);
        let places = empty.filter_map(empty_headers::place);
        files.extend(places.map(|place| (place.to_string_lossy().into_owned(), "".into())));
        files.push((
            Invocation::SOURCE.into(),
            close_chevrons(&unit.translation_unit(options)?).into(),
        ));
        Ok(Invocation { arguments, files })
    }
}

fn headers() -> Vec<(String, Cow<'static, str>)> {
    let path = |name: &str| format!("{HEADER_FOLDER}/{name}");
    let folders = HEADERS.dirs().chain([&HEADERS]);
    let written = folders.flat_map(Dir::files).map(|file| {
        (path(&file.path().to_string_lossy()), String::from_utf8_lossy(file.contents()))
    });
    let forwarded = FORWARDED.iter().flat_map(|(names, target)| {
        names
            .split_whitespace()
            .map(move |name| (path(name), format!("#include <{target}>\n").into()))
    });
    written.chain(forwarded).collect()
}

/// Visual Studio reformats a launch as `sum << <1, 32 >> > (x)`, which only nvcc accepts.
fn close_chevrons(source: &str) -> String {
    let tokens = lex(source, 1);
    let chevrons = (tokens.array_windows())
        .filter(|[before, token]| token.is_any(&["<<<", ">>>"]) && *before != "operator");
    rewrite(source, chevrons.map(|[_, token]| (token, token.text.clone())))
}
