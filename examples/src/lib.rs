//! Part of Tautline.
