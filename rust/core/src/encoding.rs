//! The two encodings: MessagePack with named fields for what every later release must read, and postcard, whose
//! fields are bare, for plans and for format 1.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::limits::afford;
use crate::{Error, Result};

/// The format that is written. It is the first MessagePack value of the bytes.
const VERSION: u32 = 2;

pub(crate) fn to_bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut serializer = rmp_serde::Serializer::new(&mut bytes).with_struct_map();
    VERSION.serialize(&mut serializer).and_then(|()| value.serialize(&mut serializer)).map_err(unsaved)?;
    Ok(bytes)
}

pub(crate) fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    // A number of one byte takes four or eight in a vector, which doubles as it grows.
    afford(8 * bytes.len())?;
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
    let version = u32::deserialize(&mut deserializer).map_err(|_| damaged("version"))?;
    require!(version <= VERSION, "it has format version {version}, which is newer than {VERSION}; upgrade rmax");
    ensure(version == VERSION, "version")?;
    T::deserialize(&mut deserializer)
        .map_err(|error| Error::Invalid(format!("the saved data is damaged, or needs a newer rmax: {error}")))
}

pub(crate) fn to_bare_bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(unsaved)
}

pub(crate) fn from_bare_bytes<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        _ => Err(damaged("layout")),
    }
}

pub(crate) fn damaged(part: &str) -> Error {
    Error::Invalid(format!("the saved data is damaged in its {part}"))
}

pub(crate) fn ensure(is_sound: bool, part: &str) -> Result<()> {
    if is_sound { Ok(()) } else { Err(damaged(part)) }
}

fn unsaved(error: impl std::fmt::Display) -> Error {
    Error::TooLarge(format!("cannot be saved: {error}"))
}
