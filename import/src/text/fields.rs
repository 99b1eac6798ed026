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

            #[inline(always)]
            fn named(name: &[u8]) -> Option<Self> {
                $(if name == $name.as_bytes() { return Some(Self::$field) })*
                Self::named_alike(name)
            }

            fn named_alike(name: &[u8]) -> Option<Self> {
                [$(Self::$field),*].into_iter().find(|field| alike(name, field.name()))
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
fn alike(a: &[u8], b: &str) -> bool {
    let letter = |byte: &u8| (!b"_- ".contains(byte)).then(|| byte.to_ascii_lowercase());
    a.iter().filter_map(letter).eq(b.as_bytes().iter().filter_map(letter))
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

/// They are filled in place, since moving them costs as much as parsing one.
impl<'de> DeserializeSeed<'de> for &mut Fields {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for &mut Fields {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object: a record or a fact")
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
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
        Ok(())
    }
}

struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = Option<Field>;

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key {
    type Value = Option<Field>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a field's name")
    }

    #[inline(always)]
    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        Ok(Field::named(name.as_bytes()))
    }
}

/// A field reads its own value, as a whole number or null.
impl<'de> DeserializeSeed<'de> for Field {
    type Value = Option<u64>;

    #[inline(always)]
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
        let exact = match self {
            Self::ActivityType => code_of(&ACTIVITY_NAMES, |name| name == text),
            Self::EventType => code_of(&EVENT_NAMES, |name| name == text),
            _ => None,
        };
        exact.map_or_else(|| self.lenient(text), |code| Ok(Some(code)))
    }
}

const ACTIVITY_NAMES: [(&str, u8); 10] = [
    ("Processing", ActivityType::Processing as u8),
    ("DataMessage", ActivityType::DataMessage as u8),
    ("ControlMessage", ActivityType::ControlMessage as u8),
    ("Waiting", ActivityType::Waiting as u8),
    ("Scheduling", ActivityType::Scheduling as u8),
    ("Spinning", ActivityType::Spinning as u8),
    ("Serialization", ActivityType::Serialization as u8),
    ("Deserialization", ActivityType::Deserialization as u8),
    ("Busy", ActivityType::Busy as u8),
    ("Capacity", ActivityType::Capacity as u8),
];

const EVENT_NAMES: [(&str, u8); 4] = [
    ("Start", EventType::Start as u8),
    ("End", EventType::End as u8),
    ("Sent", EventType::Sent as u8),
    ("Received", EventType::Received as u8),
];

#[inline(always)]
fn code_of(names: &[(&str, u8)], is_meant: impl Fn(&str) -> bool) -> Option<u64> {
    names.iter().find(|(name, _)| is_meant(name)).map(|&(_, code)| code.into())
}

impl Field {
    /// A value that is written as a string: nothing, a number, or a type's name in any spelling.
    fn lenient<E: de::Error>(self, text: &str) -> Result<Option<u64>, E> {
        let names: &[_] = match self {
            Self::ActivityType => &ACTIVITY_NAMES,
            Self::EventType => &EVENT_NAMES,
            _ => &[],
        };
        let named = code_of(names, |name| alike(text.as_bytes(), name));
        match named.or_else(|| text.trim().parse().ok()) {
            Some(number) => self.visit_u64(number),
            None if text.is_empty() => Ok(None),
            None => Err(self.refuse(text.chars().take(60).collect::<String>())),
        }
    }

    #[cold]
    fn refuse<E: de::Error>(self, value: impl Debug) -> E {
        E::custom(format_args!("expected {}, but it is {value:?}", &self as &dyn de::Expected))
    }
}
