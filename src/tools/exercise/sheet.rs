//! A student's marks.

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::marking::total;
use super::{Exercise, Verdict};

pub struct Sheet {
    pub name: String,
    pub late: bool,
    pub exercises: Vec<Grade>,
}

impl Sheet {
    pub fn passed(&self) -> usize {
        self.exercises.iter().filter(|grade| grade.verdict.is_pass()).count()
    }

    pub fn score(&self) -> f64 {
        total(self.exercises.iter().map(Grade::score))
    }

    pub fn max_score(&self) -> f64 {
        total(self.exercises.iter().map(|grade| grade.max_score))
    }

    /// Otherwise the grading stopped first, and its score is no mark.
    pub fn is_finished(&self) -> bool {
        !self.exercises.iter().any(|grade| matches!(grade.verdict, Verdict::Unreached))
    }
}

impl Serialize for Sheet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", &self.name)?;
        map.serialize_entry("late", &self.late)?;
        map.serialize_entry("passed", &self.passed())?;
        map.serialize_entry("total", &self.exercises.len())?;
        map.serialize_entry("score", &self.is_finished().then(|| self.score()))?;
        map.serialize_entry("max_score", &self.max_score())?;
        map.serialize_entry("exercises", &self.exercises)?;
        map.end()
    }
}

pub struct Grade {
    pub name: String,
    pub file: String,
    pub verdict: Verdict,
    pub max_score: f64,
    /// How the file was chosen, where that was not plain.
    pub notes: Vec<String>,
}

impl Grade {
    pub fn new(exercise: &Exercise, file: String, verdict: Verdict) -> Grade {
        let (name, max_score) = (exercise.name.clone(), exercise.points);
        Grade { name, file, verdict, max_score, notes: Vec::new() }
    }

    pub fn score(&self) -> f64 {
        self.verdict.score(self.max_score)
    }
}

impl Serialize for Grade {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(serde::Serialize)]
        struct Fields<'a> {
            name: &'a str,
            file: &'a str,
            #[serde(flatten)]
            verdict: &'a Verdict,
            score: f64,
            max_score: f64,
            notes: &'a [String],
        }
        let Grade { ref name, ref file, ref verdict, max_score, ref notes } = *self;
        Fields { name, file, verdict, score: self.score(), max_score, notes }.serialize(serializer)
    }
}
