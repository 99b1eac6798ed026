//! Reading the few lines of the user's source around a place.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::HashMap;
use tautline_logformat::code::{Code, Location, SourceLine};

use crate::missing;

/// How many lines are kept on each side of a place.
const CONTEXT: u32 = 3;
const LONGEST_LINE: usize = 240;
const LARGEST_FILE: u64 = 16 << 20;

pub struct Sources {
    built_at: SystemTime,
    /// Each file's lines. A line is taken out when it has been stated.
    files: HashMap<PathBuf, Vec<Option<String>>>,
    has_complained: bool,
}

impl Sources {
    /// The sources of a program that was built at this time.
    pub fn new(built_at: SystemTime) -> Self {
        Self { built_at, files: HashMap::default(), has_complained: false }
    }

    /// States the lines around `place` that have not been stated yet.
    pub fn quote(&mut self, place: &Location, facts: &mut Vec<Code>) {
        let path = Path::new(&place.directory).join(&place.file);
        let lines = self.files.entry(path).or_insert_with_key(|path| {
            read(path, &place.file, self.built_at).unwrap_or_else(|sentence| {
                if !std::mem::replace(&mut self.has_complained, true) {
                    facts.push(Code::Missing(sentence));
                }
                Vec::new()
            })
        });
        for line in place.line.saturating_sub(CONTEXT).max(1)..=place.line.saturating_add(CONTEXT) {
            if let Some(text) = lines.get_mut(line as usize - 1).and_then(Option::take) {
                facts.push(Code::Source(SourceLine::new(&place.file, line, text)));
            }
        }
    }
}

fn read(path: &Path, name: &str, built_at: SystemTime) -> Result<Vec<Option<String>>, String> {
    let absent = || missing::absent_source(path.display());
    // An operator's place comes from the program's stream, which must not get other files read.
    let is_rust = path.extension().is_some_and(|extension| extension == "rs");
    let metadata = path.metadata().ok().filter(|it| it.is_file() && it.len() <= LARGEST_FILE);
    let metadata = metadata.filter(|_| is_rust).ok_or_else(absent)?;
    if metadata.modified().is_ok_and(|modified| modified > built_at) {
        return Err(missing::changed_source(name));
    }
    let text = fs::read_to_string(path).map_err(|_| absent())?;
    let lines = text.trim_start_matches('\u{feff}').lines();
    Ok(lines.map(|line| Some(line.chars().take(LONGEST_LINE).collect())).collect())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn quoted(name: &str, built_at: SystemTime, lines: &[u32]) -> Vec<Code> {
        let folder = tempfile::tempdir().unwrap();
        let text: String = (1..=20).map(|line| format!("line {line}\r\n")).collect();
        fs::write(folder.path().join(name), format!("\u{feff}{text}")).unwrap();
        let (mut sources, mut facts) = (Sources::new(built_at), Vec::new());
        for &line in lines {
            let mut place = Location::new(name, line, 0);
            place.directory = folder.path().to_str().unwrap().into();
            sources.quote(&place, &mut facts);
        }
        facts
    }

    #[test]
    fn each_line_near_a_place_is_stated_once() {
        let later = SystemTime::now() + Duration::from_secs(60);
        let line = |line| Code::Source(SourceLine::new("a.rs", line, format!("line {line}")));
        let expected = [1, 2, 3, 4, 5, 17, 18, 19, 20].map(line);
        assert_eq!(quoted("a.rs", later, &[1, 2, 20, u32::MAX]), expected);
        assert!(matches!(&quoted("a.txt", later, &[1])[..], [Code::Missing(_)]));
    }

    #[test]
    fn a_file_that_is_newer_than_the_program_is_not_quoted() {
        let facts = quoted("a.rs", SystemTime::UNIX_EPOCH, &[1, 9]);
        assert_eq!(facts, [Code::Missing(missing::changed_source("a.rs"))]);
    }
}
