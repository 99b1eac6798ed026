//! The TOML file of rules. Every mistake in it is reported with its line.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};
use toml::{Spanned, Value};

use super::rule::{Measure, Per, Rule};
use super::selector::Selector;

const MOST_BYTES: u64 = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    #[serde(default)]
    rule: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a rule that begins with [[rule]]")]
struct Entry {
    name: Option<Spanned<String>>,
    measure: Spanned<String>,
    select: Option<Spanned<Selector>>,
    per: Option<Spanned<String>>,
    above: Option<Spanned<Value>>,
    resolve_at: Option<Spanned<Value>>,
    #[serde(rename = "for")]
    hold: Option<Spanned<Value>>,
    resolve_after: Option<Spanned<Value>>,
}

/// Where in the file, and what.
type Mistake = (Range<usize>, String);

pub fn read_rules(path: &Path) -> Result<Vec<Rule>> {
    let (mut text, name) = (String::new(), path.display());
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_string(&mut text))
        .with_context(|| format!("cannot read the rules in {name}"))?;
    ensure!(text.len() as u64 <= MOST_BYTES, "{name} is larger than the limit for rules, 1 MiB");
    let rules = parse_rules(&text).map_err(|(span, message)| {
        let line = text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        let shown = crate::catalog::shorten(text.lines().nth(line).unwrap_or("").trim(), 90);
        anyhow!("{name}, line {}: {}\n  {shown}", line + 1, message.trim())
    })?;
    ensure!(!rules.is_empty(), "{name} has no rules: begin each with [[rule]]");
    Ok(rules)
}

pub fn parse_rules(text: &str) -> Result<Vec<Rule>, Mistake> {
    let file: Rules = toml::from_str(text).map_err(|error| {
        let message = error
            .message()
            .replace("expected a sequence", "expected a list, such as [[rule]] begins");
        (error.span().unwrap_or_default(), message)
    })?;
    let (mut rules, mut names) = (Vec::new(), std::collections::HashSet::new());
    for entry in &file.rule {
        let rule = entry.rule(text)?;
        let span = entry.name.as_ref().map_or(entry.measure.span(), Spanned::span);
        if !names.insert(rule.name.clone()) {
            let advice = "give this one a `name` of its own";
            return Err((span, format!("another rule is called \"{}\": {advice}", rule.name)));
        }
        rules.push(rule);
    }
    Ok(rules)
}

impl Entry {
    fn rule(&self, text: &str) -> Result<Rule, Mistake> {
        let (measure, word) = (choice(&self.measure)?, &self.measure.get_ref().to_lowercase());
        self.refuse_needless_keys(measure, word)?;
        let parse = |value: &Spanned<Value>| {
            let written = value.get_ref().as_str().unwrap_or(&text[value.span()]);
            measure.unit().parse(written).map_err(|message| (value.span(), message))
        };
        let level = match &self.above {
            Some(above) => parse(above)?,
            None if matches!(measure, Measure::BottleneckMoves | Measure::FallingBehind) => 0.0,
            None => {
                return Err((self.measure.span(), "this rule needs a level, in `above`".into()));
            }
        };
        let name = self.name.as_ref().map(Spanned::get_ref).filter(|name| !name.trim().is_empty());
        let mut rule =
            Rule::new(name.unwrap_or(word).clone(), measure, level, windows(&self.hold)?);
        rule.resolve_hold = windows(&self.resolve_after)?.unwrap_or(rule.resolve_hold);
        if let Some(value) = &self.resolve_at {
            rule.resolve_level = parse(value)?;
            if rule.resolve_level > level {
                return Err((value.span(), "`resolve_at` cannot be higher than `above`".into()));
            }
        }
        if let Some(select) = &self.select {
            rule.select = select.get_ref().clone();
            rule.per = implied_subject(measure, &rule.select)
                .map_err(|things| (select.span(), format!("{word} is not measured on {things}")))?;
        }
        if let Some(per) = &self.per {
            rule.per = choice(per)?;
            if !measure.subjects().contains(&rule.per) {
                let choices = format!("{:?}", measure.subjects()).to_lowercase();
                return Err((per.span(), format!("for {word}, `per` is one of {choices}")));
            }
        }
        Ok(rule)
    }

    /// A key that would have no effect is a misunderstanding.
    fn refuse_needless_keys(&self, measure: Measure, word: &str) -> Result<(), Mistake> {
        let (is_stall, is_move) =
            (measure == Measure::NoProgress, measure == Measure::BottleneckMoves);
        let span = |value: &Option<Spanned<Value>>| value.as_ref().map(Spanned::span);
        let keys = [
            ("select", self.select.as_ref().map(Spanned::span), measure.needs_epochs()),
            ("for", span(&self.hold), is_stall),
            ("resolve_after", span(&self.resolve_after), is_stall),
            ("resolve_at", span(&self.resolve_at), is_stall || is_move),
        ];
        keys.into_iter().try_for_each(|(key, span, needless)| match span {
            Some(span) if needless => Err((span, format!("`{key}` does not apply to {word}"))),
            _ => Ok(()),
        })
    }
}

/// One of the words that `T` has, in any letter case.
fn choice<T: DeserializeOwned>(word: &Spanned<String>) -> Result<T, Mistake> {
    let chosen = T::deserialize(StrDeserializer::<Error>::new(&word.get_ref().to_lowercase()));
    chosen.map_err(|error| (word.span(), error.to_string()))
}

fn windows(value: &Option<Spanned<Value>>) -> Result<Option<u32>, Mistake> {
    let count = |value: &Spanned<Value>| {
        let count = match value.get_ref() {
            Value::Integer(count) => u32::try_from(*count).ok(),
            quoted => quoted.as_str().and_then(|count| count.parse().ok()),
        };
        let mistake = || (value.span(), "expected a number of windows, 1 or more".into());
        count.filter(|&count| count > 0).ok_or_else(mistake)
    };
    value.as_ref().map(count).transpose()
}

/// What a rule is about, going by what it selects. The error names what it cannot be about.
fn implied_subject(measure: Measure, select: &Selector) -> Result<Per, &'static str> {
    let (mentions, subjects) = (select.mentions(), measure.subjects());
    let named = [
        (mentions.operators, Per::Operator),
        (mentions.links, Per::Link),
        (mentions.workers, Per::Worker),
    ];
    if mentions.operators && !subjects.contains(&Per::Operator) {
        return Err("operators: select a link or a worker");
    }
    if mentions.links && !subjects.contains(&Per::Link) {
        return Err("links: select an operator or a worker");
    }
    let first = named.into_iter().find(|(named, _)| *named).map(|(_, per)| per);
    Ok(first.filter(|_| measure == Measure::PathShare).unwrap_or(subjects[0]))
}
