//! The macros that declare keys, and the words that a key takes.

use std::collections::BTreeMap;

use super::{Keys, ValueKind};
use crate::Grid;

/// Declares a struct whose members are keys, and lists them in its `FORM`.
///
/// A member's comment is its help, and its type says what it takes. After the label, `#[key(...)]` may have, in this order:
///
/// - `name = "BC_x"`, where the key is not spelt as the member is;
/// - `kind = ...`, where the type does not say what it takes;
/// - `default = ...`, which also makes a method of the member's name that gives its value or that default;
/// - `unset = "..."`, which says in words what is taken where no one value is.
///
/// Members in a following `and { ... }` are no keys.
macro_rules! keys {
    (
        $(#[$meta:meta])*
        $struct_vis:vis struct $name:ident $(<$number:ident>)? {$(
            $(#[doc = $help:literal])+
            #[key(
                $label:literal
                $(, name = $key:literal)? $(, kind = $kind:expr)? $(, default = $default:expr)? $(, unset = $unset:literal)?
            )]
            $(#[serde $serde:tt])?
            $vis:vis $member:ident: $type:ty,
        )*}
        $(and {$($(#[$other_meta:meta])* $other_vis:vis $other:ident: $other_type:ty,)*})?
    ) => {
        $(#[$meta])*
        $struct_vis struct $name $(<$number>)? {
            $($(#[doc = $help])+ $(#[serde(rename = $key)])? $(#[serde $serde])? $vis $member: $type,)*
            $($($(#[$other_meta])* #[serde(skip)] $other_vis $other: $other_type,)*)?
        }

        impl $(<$number: $crate::keys::KeyType>)? $name $(<$number>)? {
            /// Its keys.
            pub const FORM: &[$crate::keys::Field] = &[$($crate::keys::Field {
                key: keys!(@first $($key,)? stringify!($member)),
                label: $label,
                help: concat!($($help),+).trim_ascii(),
                kind: keys!(@first $($kind,)? <$type as $crate::keys::KeyType>::KIND),
                unset: keys!(@first
                    $(Some($crate::keys::Unset::Value(&const { let value: keys!(@inner $type) = $default; value })),)?
                    $(Some($crate::keys::Unset::Described($unset)),)?
                    None
                ),
            }),*];
        }

        impl $(<$number>)? $name $(<$number>)? {$($(
            /// The key's value, or else its default.
            $vis fn $member(&self) -> keys!(@inner $type) {
                self.$member.unwrap_or($default)
            }
        )?)*}
    };
    (@first $first:expr $(, $rest:expr)*) => { $first };
    (@inner $option:ty) => { <$option as IntoIterator>::Item };
}
pub(crate) use keys;

/// Declares an enum whose variants are the words that a key takes, each with its spelling.
macro_rules! words {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {$($(#[$variant_meta:meta])* $variant:ident = $word:literal,)*}) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        $vis enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)*
        }

        #[allow(dead_code, reason = "few enums need all three")]
        impl $name {
            /// Every variant.
            pub const ALL: [Self; Self::WORDS.len()] = [$(Self::$variant),*];
            /// Every variant's word.
            pub const WORDS: &[&str] = &[$($word),*];

            /// Its word.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl $crate::keys::KeyType for $name {
            const KIND: $crate::keys::ValueKind = $crate::keys::ValueKind::Choice(Self::WORDS);
        }
    };
}
pub(crate) use words;

/// A type that a key can have.
pub trait KeyType {
    /// What a user writes for it.
    const KIND: ValueKind;
}

macro_rules! key_types {
    ($($kind:ident: $($type:ty),*;)*) => {
        $($(impl KeyType for $type { const KIND: ValueKind = ValueKind::$kind; })*)*
    };
}

key_types! {
    Grid: Grid;
    Integer: u8, u32, u64, i64;
    Number: f64;
    Flag: bool;
    Text: String;
    Table: Keys;
}

impl<T: KeyType> KeyType for Option<T> {
    const KIND: ValueKind = T::KIND;
}

impl<T: KeyType> KeyType for Vec<T> {
    const KIND: ValueKind = match T::KIND {
        ValueKind::Integer => ValueKind::Integers,
        ValueKind::Formula => ValueKind::Formulas,
        ValueKind::Text => ValueKind::Words,
        ValueKind::Choice(words) => ValueKind::Choices(words),
        _ => panic!("give this list's `kind` in its `#[key]`"),
    };
}

impl<T: KeyType, const LENGTH: usize> KeyType for [T; LENGTH] {
    const KIND: ValueKind = Vec::<T>::KIND;
}

impl<T> KeyType for BTreeMap<String, T> {
    const KIND: ValueKind = ValueKind::Table;
}
