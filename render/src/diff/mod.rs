//! A comparison of two runs in words, for the terminal, Markdown or HTML.

mod html;
mod markdown;
mod page;
mod row;
mod sentences;
mod verdict;

pub use page::Page;
