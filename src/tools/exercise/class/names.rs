//! Whose a file is, and which exercise it answers, by its name.

use std::sync::LazyLock;

use regex::Regex;

use super::files::extension;
use crate::tools::exercise::Exercise;

/// How course sites name the files and folders of a bulk download. `student` includes the site's
/// number for the student, where there is one, since names repeat.
static SITES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let moodle = r"^(?<student>.+)_assignsubmission_[a-z]+_?(?<file>.*)$";
    let blackboard =
        r"^.+_(?<student>[^_]+)_attempt_(?<attempt>\d{4}(?:-\d\d){5})(?:_(?<file>.+)|\.txt)$";
    let [anonymous, canvas] = [
        r"(?<late>LATE_)?(?<student>anon_[0-9A-Za-z]+)",
        r"(?<student>\w[\w'’.-]*?)(?<late>_LATE)?(?<id>_\d+)",
    ]
    .map(|student| format!(r"^{student}_(?:\d+_(?<file>.+)|\w+\.html)$"));
    [moodle, blackboard, &anonymous, &canvas].map(|it| Regex::new(it).expect("it is valid"))
});

/// What browsers, file managers and Canvas add to a second file of one name.
static COPY_MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)^(?:copy(?:.of)?|\W|\d{1,2}\b)*$").expect("it is valid"));

/// A file or folder that its name gives to a student.
pub struct Attribution {
    pub student: String,
    /// Its path within that student's submission. Empty for the submission's own folder.
    pub path: String,
    pub is_late: bool,
}

/// For a name that a course site has made.
pub fn by_site(name: &str) -> Option<Attribution> {
    let found = SITES.iter().find_map(|site| site.captures(name))?;
    let part = |group| found.name(group).map_or("", |part| part.as_str());
    let path = [part("attempt"), part("file")].into_iter().filter(|part| !part.is_empty());
    Some(Attribution {
        student: format!("{}{}", part("student"), part("id")),
        path: path.collect::<Vec<_>>().join("/"),
        is_late: !part("late").is_empty(),
    })
}

/// For `ada_sum.cu` or `sum-ada.cu`; and for `ada.cu`, where only one exercise is graded.
pub fn by_convention(name: &str, catalogue: &Catalogue) -> Option<Attribution> {
    let stem = source_stem(name)?;
    let (student, exercise) = match catalogue.named_in(stem) {
        Some((exercise, at)) => {
            let rest = format!("{}{}", &stem[..at], &stem[at + exercise.name.len()..]);
            (rest.trim_matches([' ', '-', '_', '.']).to_owned(), exercise)
        }
        None => (stem.to_owned(), catalogue.only()?),
    };
    let attribution = Attribution { student, path: exercise.file_name(), is_late: false };
    (!COPY_MARK.is_match(&attribution.student)).then_some(attribution)
}

/// The name without its ending, if that is one under which people hand in CUDA.
pub fn source_stem(name: &str) -> Option<&str> {
    let (stem, _) = name.rsplit_once('.')?;
    match extension(name).as_str() {
        "cu" | "cpp" | "c" => Some(source_stem(stem).unwrap_or(stem)),
        "txt" => source_stem(stem),
        _ => None,
    }
}

/// The exercises that a file may answer.
pub struct Catalogue<'a> {
    /// Those that are not graded too, so that no file of theirs is taken for another's.
    pub known: Vec<&'a Exercise>,
    pub graded: Vec<&'a Exercise>,
}

impl<'a> Catalogue<'a> {
    fn only(&self) -> Option<&'a Exercise> {
        if let [only] = self.graded[..] { Some(only) } else { None }
    }

    /// The exercise with the longest name that `text` has as whole words, and where it has it.
    pub fn named_in(&self, text: &str) -> Option<(&'a Exercise, usize)> {
        let spelt = |text: &str| text.to_ascii_lowercase().replace(['_', ' '], "-");
        let text = spelt(text);
        let is_word = |at: usize, len: usize| {
            !text[..at].ends_with(char::is_alphabetic)
                && !text[at + len..].starts_with(char::is_alphabetic)
        };
        let place = |&exercise: &&'a Exercise| {
            let name = spelt(&exercise.name);
            let (at, _) = text.match_indices(&name).find(|&(at, _)| is_word(at, name.len()))?;
            Some((exercise, at))
        };
        self.known.iter().filter_map(place).max_by_key(|(exercise, _)| exercise.name.len())
    }

    /// The exercise that a source file names, or misspells by a letter or two.
    pub fn answered_by(&self, name: &str) -> Option<&'a Exercise> {
        let stem = source_stem(name)?;
        let letters = |text: &str| text.to_lowercase().replace(['-', '_', ' '], "");
        let is_misspelt = |exercise: &&Exercise| {
            strsim::normalized_damerau_levenshtein(&letters(&exercise.name), &letters(stem)) > 0.8
        };
        let named = self.named_in(stem).map(|(exercise, _)| exercise);
        named.or_else(|| self.known.iter().copied().find(is_misspelt))
    }

    /// As [`Catalogue::answered_by`], but where one exercise is graded, any CUDA file may be it.
    pub fn may_be_answered_by(&self, name: &str) -> Option<&'a Exercise> {
        match self.answered_by(name) {
            None if extension(name) == "cu" => self.only(),
            named => named,
        }
    }
}
