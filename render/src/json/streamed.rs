//! A list that is never in memory as a whole.

use std::cell::RefCell;

use anyhow::Result;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

/// It can be written only once.
pub struct Streamed<'a, T>(RefCell<Box<dyn Iterator<Item = Result<T>> + 'a>>);

impl<'a, T> Streamed<'a, T> {
    pub fn new(items: impl IntoIterator<Item = Result<T>, IntoIter: 'a>) -> Self {
        Self(RefCell::new(Box::new(items.into_iter())))
    }
}

impl<T: Serialize> Serialize for Streamed<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for item in &mut *self.0.borrow_mut() {
            list.serialize_element(&item.map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}
