//! Names are cleaned and told apart, and never refused.

mod clean;
mod properties;
mod unique;

pub(crate) use self::clean::{clean, cut};
pub(crate) use self::unique::Names;
