//! What a stage is called: as much as fits in a line of its query, its plan and its call site.

use tautline_logformat::code::Location;

use super::log::Log;
use super::plan::is_telling;

/// The most characters of a name that tables show whole.
const LONGEST_NAME: usize = 60;
/// A longer description is more likely a query's text than a name that the user gave it.
const LONGEST_QUERY_NAME: usize = 24;
/// The files that a call site names when the job came from Python or from a thread of Spark's own.
const NOT_THE_USERS: &[&str] = &["MethodAccessorImpl", "MethodHandle", "Future", "ThreadPool"];
/// Delta Lake starts jobs of its own, and Spark takes its files for the user's.
const DELTAS: &[&str] = &["WriteIntoDelta", "Snapshot.", "DeltaLog.", "TransactionalWrite"];

/// Such as `Stage 50 (query72: SortMergeJoin, HashAggregate)`.
pub fn of_stage(log: &Log, id: u32, repeats: bool, straggler: Option<u32>) -> String {
    let head = format!("Stage {id}{}", if repeats { " of each batch" } else { "" });
    let name = |straggler: Option<u32>, query: Option<&str>, what: &[&str]| {
        let what = [query.unwrap_or(""), &what.join(", ")].map(str::to_owned);
        let straggler = straggler.map(|index| format!("straggler: task {index}"));
        match join([straggler.unwrap_or_default(), join(what, ": ")], "; ") {
            details if details.is_empty() => head.clone(),
            details => format!("{head} ({details})"),
        }
    };
    let fits = |name: &String| name.chars().count() <= LONGEST_NAME;
    let (own_query, site) = (query_name(log, id), call_site(&log.stages[&id].call_site));
    let query = own_query.as_deref();
    let mut what = steps(log, id);
    let first = what.first().copied().unwrap_or(&site);
    let kind = first.split(' ').next().unwrap_or(first);
    let choices = [
        (straggler, query, first),
        (None, query, first),
        (None, None, first),
        (None, query, kind),
        (None, None, kind),
    ];
    let choice = choices.into_iter().find(|&(a, b, first)| fits(&name(a, b, &[first])));
    let Some((straggler, query, first)) = choice else { return head };
    what.splice(..what.len().min(1), [first]);
    let longest_first = (1..=what.len()).rev().map(|steps| name(straggler, query, &what[..steps]));
    { longest_first }.find(fits).unwrap_or_default()
}

fn join(parts: [String; 2], separator: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

/// The names of the steps that tell most about a stage, each once.
fn steps(log: &Log, id: u32) -> Vec<&str> {
    let mut names = Vec::new();
    for (place, step) in log.stages[&id].steps.iter().enumerate() {
        if (place == 0 || is_telling(step)) && !names.contains(&&*step.name) {
            names.push(&*step.name);
        }
    }
    names
}

fn query_name(log: &Log, id: u32) -> Option<String> {
    let job = log.job_of(id).filter(|job| job.batch.is_none())?;
    let Some(number) = job.query else {
        let lists = job.description.as_ref()?.starts_with("Listing leaf files");
        return lists.then(|| "listing files".into());
    };
    // Without a description from the user, Spark gives the call site, and a notebook its cell's code.
    let is_plain = |c: char| c.is_alphanumeric() || " _-./".contains(c);
    let is_a_name = |text: &&String| {
        text.len() <= LONGEST_QUERY_NAME && text.chars().all(is_plain) && !text.contains(" at ")
    };
    let description = log.queries.get(&number).and_then(|query| query.description.as_ref());
    Some(description.filter(is_a_name).cloned().unwrap_or_else(|| format!("query {number}")))
}

/// A call site such as `count at /some/folder/job.py:7`, without the folder. Where the place is not
/// in the user's code, only the call is left.
pub fn call_site(text: &str) -> String {
    match (text.split_once(" at "), location(text)) {
        (Some((call, _)), Some(location)) => format!("{call} at {location}"),
        (Some((call, _)), None) => call.to_owned(),
        (None, _) => text.to_owned(),
    }
}

/// The place in the user's code that a call site names.
pub fn location(text: &str) -> Option<Location> {
    let (path, line) = text.split_once(" at ")?.1.rsplit_once(':')?;
    let (directory, file) = path.rsplit_once(['/', '\\']).unwrap_or(("", path));
    let line = line.parse().ok().filter(|&line| line > 0)?;
    let is_deltas = file.ends_with(".scala") && DELTAS.iter().any(|name| file.starts_with(name));
    if is_deltas || file.ends_with(".java") && NOT_THE_USERS.iter().any(|name| file.contains(name))
    {
        return None;
    }
    let mut location = Location::new(file, line, 0);
    location.directory = directory.into();
    Some(location)
}
