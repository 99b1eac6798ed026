//! The fields of one line, read leniently wherever that leaves no doubt about their values.

use std::fmt::{self, Debug};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use tautline_logformat::{ActivityType, EventType};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Timestamp,
    SeqNo,
    Epoch,
    LocalWorker,
    ActivityType,
    EventType,
    RemoteWorker,
    OperatorId,
    ChannelId,
    CorrelatorId,
    Length,
    // A record may use the names from here on for anything it likes.
    Name,
    Parent,
    Role,
    Workers,
    Fact,
    Sample,
}

const NUMBERS: usize = Field::Name as usize;

macro_rules! field_names {
    ($($field:ident $name:literal)*) => {
        impl Field {
            pub fn name(self) -> &'static str {
                match self { $(Self::$field => $name,)* }
            }

            #[inline]
            fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$field),)*
                    _ => [$(Self::$field),*].into_iter().find(|field| alike(name, field.name())),
                }
            }
        }
    };
}

field_names! {
    Timestamp "timestamp" SeqNo "seq_no" Epoch "epoch" LocalWorker "local_worker"
    ActivityType "activity_type" EventType "event_type" RemoteWorker "remote_worker"
    OperatorId "operator_id" ChannelId "channel_id" CorrelatorId "correlator_id" Length "length"
    Name "name" Parent "parent" Role "role" Workers "workers" Fact "fact" Sample "sample"
}

/// Whether two names differ only in letter case and in what separates their words.
fn alike(a: &str, b: &str) -> bool {
    let letter = |byte: u8| (!b"_- ".contains(&byte)).then(|| byte.to_ascii_lowercase());
    a.bytes().filter_map(letter).eq(b.bytes().filter_map(letter))
}

/// The known fields of one map. Activity and event types are held as their codes.
#[derive(Default)]
pub struct Fields {
    numbers: [Option<u64>; NUMBERS],
    others: Vec<(Field, Value)>,
}

impl Fields {
    #[inline]
    pub fn number(&self, field: Field) -> Option<u64> {
        self.numbers[field as usize]
    }

    pub fn take(&mut self, field: Field) -> Option<Value> {
        let index = self.others.iter().position(|other| other.0 == field && !other.1.is_null())?;
        Some(self.others.swap_remove(index).1)
    }
}

impl<'de> de::Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object: a record or a fact")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(field) = map.next_key_seed(Key)? {
            match field {
                Some(field) if (field as usize) < NUMBERS => {
                    let value = map.next_value_seed(field)?;
                    let earlier = std::mem::replace(&mut self.numbers[field as usize], value);
                    if earlier.is_some() && earlier != value {
                        return Err(de::Error::duplicate_field(field.name()));
                    }
                }
                Some(field) => self.others.push((field, map.next_value()?)),
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(self)
    }
}

struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = Option<Field>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key {
    type Value = Option<Field>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a field's name")
    }

    #[inline]
    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        Ok(Field::named(name))
    }
}

/// A field reads its own value, as a whole number or null.
impl<'de> DeserializeSeed<'de> for Field {
    type Value = Option<u64>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl Visitor<'_> for Field {
    type Value = Option<u64>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` as ", self.name())?;
        match self {
            Self::Timestamp => f.write_str("whole nanoseconds in plain digits, from 0 to 2^64 - 1"),
            Self::ActivityType => write!(f, "one of {:?}", ActivityType::ALL),
            Self::EventType => write!(f, "one of {:?}", EventType::ALL),
            _ => f.write_str("a whole number from 0 to 2^64 - 1"),
        }
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    #[inline]
    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Self::Value, E> {
        let code = u8::try_from(value).ok();
        let known = match self {
            Self::ActivityType => code.and_then(ActivityType::from_code).is_some(),
            Self::EventType => code.and_then(EventType::from_code).is_some(),
            _ => true,
        };
        if known { Ok(Some(value)) } else { Err(self.refuse(value)) }
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self::Value, E> {
        self.visit_u64(u64::try_from(value).map_err(|_| self.refuse(value))?)
    }

    /// Data frames write `1.0` in a column that has nulls. Past 2^53 a float has lost digits.
    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Self::Value, E> {
        let exact = value.fract() == 0.0 && (0.0..2f64.powi(53)).contains(&value);
        if exact { self.visit_u64(value as u64) } else { Err(self.refuse(value)) }
    }

    #[inline]
    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        let names: &[&str] = match self {
            Self::ActivityType => &ACTIVITY_NAMES,
            Self::EventType => &["", "Start", "End", "Sent", "Received"],
            _ => &[],
        };
        let exact = names.iter().position(|name| *name == text);
        match exact.or_else(|| names.iter().position(|name| alike(name, text))) {
            _ if text.is_empty() => Ok(None),
            Some(code) => self.visit_u64(code as u64),
            None => match text.trim().parse() {
                Ok(number) => self.visit_u64(number),
                Err(_) => Err(self.refuse(text.chars().take(60).collect::<String>())),
            },
        }
    }
}

/// By code.
const ACTIVITY_NAMES: [&str; 10] = [
    "Scheduling",
    "Spinning",
    "Processing",
    "Serialization",
    "Deserialization",
    "ControlMessage",
    "DataMessage",
    "",
    "Waiting",
    "Busy",
];

impl Field {
    #[cold]
    fn refuse<E: de::Error>(self, value: impl Debug) -> E {
        E::custom(format_args!("expected {}, but it is {value:?}", &self as &dyn de::Expected))
    }
}
