//! However a class is delivered, each student has a row, and the right file is graded.

use std::io::{Cursor, Write};

use reduction_lab::tools::exercise;
use reduction_lab::tools::exercise::Verdict;
use reduction_lab::tools::exercise::class::{Catalogue, Class, Pick, Submission};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{Desk, RECORD, named};

pub fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// "STUDENT: TEXT" of the file that would be graded as `sentinel`, or why there is none.
fn chosen(desk: &Desk, root: &str) -> Vec<String> {
    let graded = vec![named("sentinel"), named("overrun")];
    let catalogue = Catalogue { known: exercise::all().collect(), graded };
    let row = |student: &Submission| {
        let choice = match student.select(named("sentinel"), &catalogue) {
            Pick::File(file, _) if !file.is_edited() => "starter".to_owned(),
            Pick::File(file, notes) => {
                let noted = if notes.is_empty() { "" } else { ", noted" };
                format!("{}{noted}", file.text.as_deref().unwrap_or("unreadable"))
            }
            Pick::None(Verdict::Ungraded(why)) => format!("ungraded: {why}"),
            Pick::None(verdict) => verdict.status().to_owned(),
        };
        let late = if student.is_late { " (late)" } else { "" };
        let row = format!("{}{late}: {choice}", student.name);
        row.replace(desk.0.path().to_str().unwrap(), "").replace('\\', "/")
    };
    Class::find(&desk.path(root), &catalogue).unwrap().submissions.iter().map(row).collect()
}

#[test]
fn a_stray_starter_hides_nobody() {
    let desk = Desk::empty();
    let starter = named("sentinel").starter();
    for stray in ["", "ada/", "bob/", "bob/fresh/", "cy/"] {
        desk.write(&format!("class/{stray}sentinel.cu"), &starter);
    }
    for stray in ["", "bob/", "bob/fresh/"] {
        desk.write(&format!("class/{stray}{RECORD}"), r#"{"format": 1}"#);
    }
    desk.write("class/ada/lab-exercises/sentinel.cu", "a");
    desk.write("class/bob/real/sentinel.cu", "b");
    desk.write("class/cy/backups/sentinel.1.cu", "c");
    assert_eq!(chosen(&desk, "class"), ["ada: a", "bob: b, noted", "cy: starter"]);
    assert_eq!(chosen(&desk, "class/ada"), ["lab-exercises: a"]);
}

#[test]
fn a_near_miss_is_graded_or_named() {
    let desk = Desk::empty();
    desk.write("class/a/sentinel (1).cu", "copy");
    desk.write("class/a/sentinel.cu", named("sentinel").starter());
    desk.write("class/b/Sentinel.CU.txt", "saved as text");
    desk.write("class/c/sentinal.cu", "misspelt");
    desk.write("class/d/work.zip", zipped(&[("lab\\sentinel.cu", b"zipped")]));
    desk.write("class/e/sentinel.cu", "exact");
    desk.write("class/e/sentinel-old.cu", "old");
    desk.write("class/f/sentinel (1).cu", "one");
    desk.write("class/f/sentinel (2).cu", "two");
    desk.write("class/g/sentinel.pdf", "");
    desk.write("class/h/work.rar", "");
    desk.write("class/i/overrun.cu", "another exercise");
    let expected = [
        "a: copy, noted",
        "b: saved as text, noted",
        "c: misspelt, noted",
        "d: zipped",
        "e: exact, noted",
        "f: ungraded: sentinel (1).cu differs from sentinel (2).cu: keep the one that counts",
        "g: ungraded: no file has the exercise's name, but there is sentinel.pdf",
        "h: ungraded: no file has the exercise's name, but /class/h/work.rar is an archive but \
         not a zip: unpack it",
        "i: missing",
    ];
    assert_eq!(chosen(&desk, "class"), expected);
    assert_eq!(chosen(&desk, "class/a"), ["/class/a: copy, noted"]);
}

#[test]
fn a_course_sites_download_is_read_flat_or_zipped() {
    let inner = zipped(&[("lab-exercises/sentinel.cu", b"b"), ("../other/sentinel.cu", b"x")]);
    let files: [(&str, &[u8]); 10] = [
        ("lovelaceada_101_9001_sentinel-1.cu", b"a"),
        ("lovelaceada_101_9002_overrun.cu", b"-"),
        ("babbagec_LATE_102_9003_work.zip", &inner),
        ("Cé Díaz_103_assignsubmission_file/sentinel.cu", b"c"),
        ("Dee Wu_104_assignsubmission_file_sentinel.cu", b"d"),
        ("Week 3_eve_attempt_2026-03-01-10-00-00_sentinel.cu", b"e"),
        ("Week 3_eve_attempt_2026-03-01-10-00-00.txt", b"receipt"),
        ("flo_sentinel.cu", b"f"),
        ("gil.zip", &zipped(&[("sentinel.cu", b"g")])),
        ("hal_105_text.html", b"sorry"),
    ];
    let expected = [
        "Cé Díaz_103: c",
        "Dee Wu_104: d",
        "babbagec_102 (late): b",
        "eve: e",
        "flo: f",
        "gil: g",
        "hal_105: missing",
        "lovelaceada_101: a, noted",
    ];
    let desk = Desk::empty();
    for (name, bytes) in files {
        desk.write(&format!("outer/flat/{name}"), bytes);
    }
    desk.write("download/all.zip", zipped(&files));
    for root in ["outer/flat", "outer", "download/all.zip", "download"] {
        assert_eq!(chosen(&desk, root), expected, "{root}");
    }
}

#[test]
fn anonymous_downloads_and_odd_names_keep_their_students() {
    let desk = Desk::empty();
    let files: [(&str, &[u8]); 5] = [
        ("o'neil-lee_LATE_7_9004_sentinel.cu", b"d"),
        ("anon_3xK9a_9001_sentinel.cu", b"a"),
        ("anon_3xK9a_9002_overrun.cu", b"-"),
        ("LATE_anon_Zq71b_9003_sentinel.cu", b"b"),
        ("Week 3: Cy/sentinel.cu", b"c"),
    ];
    desk.write("all.zip", zipped(&files));
    assert_eq!(
        chosen(&desk, "all.zip"),
        ["Week 3: Cy: c", "anon_3xK9a: a", "anon_Zq71b (late): b", "o'neil-lee_7 (late): d"]
    );
}

#[test]
fn a_file_that_is_nobodys_is_named() {
    let desk = Desk::empty();
    for path in
        ["class/ada/sentinel.cu", "class/bob/sentinel.cu", "class/bob/notes.md", "class/scan.pdf"]
    {
        desk.write(path, path);
    }
    let catalogue = Catalogue { known: exercise::all().collect(), graded: vec![named("sentinel")] };
    let loose = Class::find(&desk.path("class"), &catalogue).unwrap().loose_files;
    assert!(matches!(&loose[..], [only] if only.ends_with("scan.pdf")), "{loose:?}");
}

#[test]
fn a_hidden_folder_is_named_beside_a_missing_exercise() {
    let desk = Desk::empty();
    desk.write("class/ada/.work/sentinel.cu", "a");
    desk.write("class/bob/sentinel.cu", "b");
    let catalogue = Catalogue { known: exercise::all().collect(), graded: vec![named("sentinel")] };
    let class = Class::find(&desk.path("class"), &catalogue).unwrap();
    let notes: Vec<_> = class.submissions.iter().map(Submission::note_on_hidden).collect();
    assert!(matches!(&notes[..], [Some(note), None] if note.contains(".work")), "{notes:?}");
}

#[test]
fn rival_answers_get_a_row_each_and_a_folder_an_exercise_does_not() {
    let desk = Desk::empty();
    desk.write("class/monday/ada/sentinel.cu", "a");
    desk.write("class/monday/bob/sentinel.cu", "b");
    desk.write("class/cy/one/sentinel.cu", "c");
    desk.write("class/cy/two/overrun.cu", "-");
    assert_eq!(chosen(&desk, "class"), ["cy: c", "monday/ada: a", "monday/bob: b"]);
}

#[test]
fn a_zip_that_is_damaged_or_enormous_costs_one_student() {
    let desk = Desk::empty();
    desk.write("class/ada/sentinel.cu", "a");
    desk.write("class/big.zip", zipped(&[("sentinel.cu", &vec![b' '; 5 << 20])]));
    desk.write("class/cut.zip", &zipped(&[("sentinel.cu", b"c")])[..40]);
    let rows = chosen(&desk, "class");
    assert_eq!(rows[..2], ["ada: a", "big: unreadable"]);
    assert!(rows[2].contains("cut.zip does not open"), "{rows:?}");
}
