//! The `args` of a slice. Writers disagree about their types, so no value spoils the others.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Writers disagree about which fields are numbers and which are strings, so all stay as text.
pub type Raw<'a> = Option<&'a RawValue>;

/// The text of a string or a number.
pub fn text(raw: Raw<'_>) -> Cow<'_, str> {
    let raw = raw.map_or("", RawValue::get);
    let unescaped = raw.contains('\\').then(|| serde_json::from_str::<String>(raw).ok()).flatten();
    unescaped.map_or(Cow::Borrowed(raw.trim_matches('"')), Cow::Owned)
}

/// The text of an id. Data frames write `1.0` in a column that has nulls.
pub fn id_text(raw: Raw<'_>) -> Cow<'_, str> {
    raw.and_then(|raw| raw.get().strip_suffix(".0")).map_or_else(|| text(raw), Cow::Borrowed)
}

/// A decimal or hexadecimal id.
pub fn number(id: &str) -> Option<u64> {
    id.strip_prefix("0x").map_or_else(|| id.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
}

/// An id, unless it is the -1 that stands for none, which some writers print without its sign.
pub fn id(raw: Raw<'_>) -> Option<u64> {
    number(&id_text(Some(raw?))).filter(|&id| id != u64::from(u32::MAX) && id != u64::MAX)
}

#[derive(Default)]
pub struct Args<'a> {
    /// Ties a call to what it started on the accelerator.
    pub correlation: Raw<'a>,
    pub stream: Raw<'a>,
    pub wait_on_stream: Raw<'a>,
    /// The correlation of the call that recorded the awaited event.
    pub recorded_by: Raw<'a>,
    pub collective: Raw<'a>,
    pub group_name: Raw<'a>,
    pub group_ranks: Raw<'a>,
    pub group_size: Raw<'a>,
}

impl<'a> Args<'a> {
    pub fn of(args: Raw<'a>) -> Self {
        let read = |args: &'a RawValue| args.deserialize_map(Self::default()).ok();
        args.and_then(read).unwrap_or_default()
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "snake_case")]
enum Key {
    Correlation,
    Stream,
    WaitOnStream,
    WaitOnCudaEventRecordCorrId,
    #[serde(rename = "Collective name")]
    Collective,
    #[serde(rename = "Process Group Name", alias = "Process Group ID")]
    GroupName,
    #[serde(rename = "Process Group Ranks")]
    GroupRanks,
    #[serde(rename = "Group size")]
    GroupSize,
    #[serde(other)]
    Other,
}

/// A derived reader would refuse a key that comes twice, as some do in PyTorch's traces.
impl<'a> Visitor<'a> for Args<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((key, value)) = map.next_entry()? {
            match key {
                Key::Correlation => self.correlation = value,
                Key::Stream => self.stream = value,
                Key::WaitOnStream => self.wait_on_stream = value,
                Key::WaitOnCudaEventRecordCorrId => self.recorded_by = value,
                Key::Collective => self.collective = value,
                Key::GroupName => self.group_name = value,
                Key::GroupRanks => self.group_ranks = value,
                Key::GroupSize => self.group_size = value,
                Key::Other => {}
            }
        }
        Ok(self)
    }
}
