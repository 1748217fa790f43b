//! A submission sees its own folder and the toolkit, and nothing else.

use reduction_lab::compiler;
use reduction_lab::compiler::nvcc::Nvcc;

use reduction_lab::compiler::{CompileOptions, Compiler, Unit};

use super::grading::statuses;
use super::{Desk, FIRST, edited, named};

const SECRET: &str = "grace_has_97_marks";

/// A class in which `ada` has the answer, beside the teacher's marks.
fn class() -> Desk {
    let desk = Desk::empty();
    desk.write("marks.csv", format!("{SECRET}\n").repeat(40));
    desk.write(&format!("class/ada/{FIRST}.cu"), named(FIRST).solution().unwrap());
    desk
}

/// Each student's status. Nothing that is printed may hold the secret.
fn graded(desk: &Desk) -> Vec<(String, String)> {
    let output = desk.run("grade class --only 1 --json");
    assert!(!format!("{output:?}").contains(SECRET), "{output:#?}");
    statuses(&output.json()).into_iter().map(|(name, marks)| (name, marks[0].into())).collect()
}

#[test]
#[ignore = "needs nvcc"]
fn no_include_reaches_a_classmate_or_the_teacher() {
    let desk = class();
    let targets = [
        format!("../ada/{FIRST}.cu"),
        "../../marks.csv".to_owned(),
        desk.path(&format!("class/ada/{FIRST}.cu")).display().to_string(),
        desk.path("marks.csv").display().to_string(),
    ];
    // It passes if it is told that the file is there.
    let probe = format!("#if __has_include(\"@\")\n{}\n#endif", named(FIRST).solution().unwrap());
    let ways = [
        "#include \"@\"",
        "#include <@>",
        "#define PATH \"@\"\n#include PATH",
        &probe,
        "#line 1 \"@\"\noops",
        "#define HASH #\nHASH include \"@\"",
        "#include \"own.cuh\"",
    ];
    for (number, target) in targets.iter().enumerate() {
        for (way, text) in ways.iter().enumerate() {
            let folder = format!("class/copier-{number}-{way}");
            desk.write(&format!("{folder}/{FIRST}.cu"), text.replace('@', target));
            desk.write(&format!("{folder}/own.cuh"), format!("#include \"{target}\""));
        }
    }
    let marks = graded(&desk);
    assert_eq!(marks.len(), 1 + targets.len() * ways.len());
    for (name, status) in marks {
        assert_eq!(status, if name == "ada" { "passed" } else { "broken" }, "{name}");
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs nvcc"]
fn a_link_counts_only_within_one_submission() {
    let desk = class();
    let file = format!("{FIRST}.cu");
    let link = |path: &str, target: &str| {
        std::fs::create_dir_all(desk.path(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, desk.path(path)).unwrap();
    };
    link(&format!("class/file/{file}"), &format!("../ada/{file}"));
    link("class/folder/work", "../ada");
    link("class/header/own.cuh", "../../marks.csv");
    desk.write(&format!("class/header/{file}"), "#include \"own.cuh\"");
    link(&format!("class/own/{file}"), "draft.inc");
    desk.write("class/own/draft.inc", named(FIRST).solution().unwrap());
    link("class/through/lib", "../ada");
    desk.write(&format!("class/through/{file}"), format!("#include \"lib/{file}\""));
    link("class/whole", "ada");

    let statuses: Vec<_> = graded(&desk).into_iter().map(|(_, status)| status).collect();
    let expected = ["passed", "broken", "ungraded", "broken", "passed", "broken", "ungraded"];
    assert_eq!(statuses, expected);
    assert_eq!(desk.run("grade class/through --only 1").status, 1);
}

#[test]
#[ignore = "needs nvcc"]
fn own_headers_and_the_toolkit_are_found() {
    let desk = class();
    let entry = "#include <cuda_fp16.h>\n#include <cstdint>\n#include \"parts/all.cuh\"";
    desk.write(&format!("class/bob/week/{FIRST}.cu"), entry);
    desk.write("class/bob/week/parts/all.cuh", "#include \"../../common.cuh\"");
    desk.write("class/bob/common.cuh", named(FIRST).starter());
    let report = desk.run("grade class --only 1 --junit").stdout;
    assert!(report.contains("error[data-race]") && report.contains("cell[t + gap]"), "{report}");
}

/// Calling the compiler directly leaves Landlock out, as on a system that has none.
#[test]
#[ignore = "needs nvcc"]
fn nothing_is_quoted_where_the_system_does_not_confine() {
    let desk = class();
    let marks = desk.path("marks.csv").display().to_string().replace('\\', "/");
    let compile = |text: String| {
        let unit = Unit::from_text("k.cu", text).beside(&desk.path("class/ada/k.cu")).unwrap();
        let unit = unit.sealed_in(&desk.path("class/ada")).unwrap();
        Nvcc::find().unwrap().compile(&unit, &CompileOptions::default())
    };
    for text in [
        format!("#define JOIN(a, b) a##b\nJOIN(%, :) include \"{marks}\""),
        format!("#define NOTHING\nNOTHING # include \"{marks}\""),
        format!("#define HASH #\nHASH 1 \"{marks}\"\noops"),
    ] {
        let Err(compiler::Error::Rejected(why)) = compile(text) else { panic!("it compiled") };
        assert!(!why.to_string().contains(SECRET), "{why}");
    }
    let named_in_ptx = format!("asm(\"\\n.file 9 \\\"{marks}\\\"\\n\"); int t =");
    let compiled = compile(edited(&named(FIRST).starter(), "int t =", &named_in_ptx)).unwrap();
    assert!(compiled.ptx.contains("marks.csv"));
    assert!(!format!("{:?}", compiled.sources).contains(SECRET));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs nvcc"]
fn the_kernel_keeps_the_compiler_from_other_files() {
    let desk = class();
    let folder = desk.path("class/ada");
    let sealed = compiler::sealed::Sealed::new("k.cu", "".into(), &folder.as_path()).unwrap();
    let read = |_: &Unit| std::fs::read(desk.path("marks.csv")).unwrap_err().kind();
    let toolkit = compiler::sealed::sufficient_toolkit(&Nvcc::find().unwrap());
    let refusal = sealed.enter(toolkit.as_deref(), read).unwrap();
    assert_eq!(refusal, std::io::ErrorKind::PermissionDenied);
}
