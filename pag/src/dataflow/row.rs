//! A whole batch of records as one differential row.

use std::cmp::Ordering;
use std::fmt;
use std::rc::Rc;

/// Shared, immutable data that is compared by the cut it belongs to, never by its contents or its
/// address. Its key says whose it is, and one key has one row for each cut.
pub(super) struct Row<T> {
    pub cut: u64,
    pub data: Rc<T>,
}

impl<T> Row<T> {
    pub fn new(cut: u64, data: T) -> Self {
        Self { cut, data: Rc::new(data) }
    }
}

impl<T> Clone for Row<T> {
    fn clone(&self) -> Self {
        Self { cut: self.cut, data: self.data.clone() }
    }
}

impl<T> PartialEq for Row<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cut == other.cut
    }
}

impl<T> Eq for Row<T> {}

impl<T> PartialOrd for Row<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Row<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.cut.cmp(&other.cut)
    }
}

impl<T> fmt::Debug for Row<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Row(cut {})", self.cut)
    }
}
