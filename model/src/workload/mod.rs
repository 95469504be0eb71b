//! The codes that can be planned. Each turns its settings into demands, and lists what a user could
//! change. None knows a card, and nothing outside this module knows one by name.

mod checks;
pub mod custom;
pub mod dtfft;
pub mod feat3;
pub mod hila;
mod phase;
mod rules;
mod shipped;
mod split;
pub mod x3d2;

use serde::Serialize;
use serde_json::Value;

use crate::{
    InputError, Precision,
    demand::Refusal,
    fft::{FftType, Shape, Transform},
    keys::{Field, Keys, from_keys, normalise},
    run::Run,
    target::Target,
};
pub use rules::{Assumed, Change, GpuChoice, Launch, Place, Rules};
pub use shipped::Shipped;

/// Declares the workloads. Each module has a `Settings` with a `FORM`, a `LABEL` and an `EXAMPLE`.
macro_rules! workloads {
    ($($variant:ident $module:ident $read:path),*) => {
        /// A code with its settings.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(tag = "workload", rename_all = "lowercase")]
        pub enum Workload {
            $(#[doc = concat!("See [`", stringify!($module), "`].")] $variant($module::Settings)),*
        }

        impl Workload {
            /// The values of a plan's `workload` key, but for the [`Shipped`] codes.
            pub const NAMES: &[&str] = &[$(stringify!($module)),*];
            /// Each of these with its name for people.
            const LABELLED: &[(&str, &str)] = &[$((stringify!($module), $module::LABEL)),*];
            /// A worked plan file for each.
            pub const EXAMPLES: &[&str] = &[$($module::EXAMPLE),*];

            /// This workload's name in a plan.
            pub fn name(&self) -> &'static str {
                self.shipped().map_or(match self { $(Self::$variant(_) => stringify!($module)),* }, |code| code.name)
            }

            /// This workload's name for people.
            pub fn label(&self) -> &'static str {
                self.shipped().map_or(match self { $(Self::$variant(_) => $module::LABEL),* }, Shipped::label)
            }

            /// Its own keys.
            pub fn form(&self) -> &'static [Field] {
                self.shipped().map_or(match self { $(Self::$variant(_) => $module::Settings::FORM),* }, |_| custom::Settings::SHIPPED_FORM)
            }

            /// Its rules.
            pub fn rules(&self) -> &dyn Rules {
                match self { $(Self::$variant(settings) => settings),* }
            }

            /// Its rules, for a search to change the settings.
            pub fn rules_mut(&mut self) -> &mut dyn Rules {
                match self { $(Self::$variant(settings) => settings),* }
            }

            /// A plan file to start from.
            ///
            /// # Errors
            /// If there is no such workload.
            pub fn starter(name: &str) -> Result<String, InputError> {
                match name {
                    $(stringify!($module) => Ok($module::EXAMPLE.into()),)*
                    _ => shipped(name).map(Shipped::starter),
                }
            }

            pub(crate) fn form_of(name: &str) -> Result<&'static [Field], InputError> {
                match name {
                    $(stringify!($module) => Ok($module::Settings::FORM),)*
                    _ => shipped(name).map(|_| custom::Settings::SHIPPED_FORM),
                }
            }

            fn from_keys(name: &str, keys: &Keys) -> Result<Self, InputError> {
                match name {
                    $(stringify!($module) => $read(keys).map(Self::$variant),)*
                    _ => shipped(name)?.workload(keys),
                }
            }
        }
    };
}

workloads!(X3d2 x3d2 from_keys, Dtfft dtfft from_keys, Hila hila from_keys, Feat3 feat3 from_keys, Custom custom custom::Settings::read);

impl Workload {
    /// Reads the workload of a plan, and gives each of the plan's `keys` its one stored form.
    pub(crate) fn read(keys: &mut Keys) -> Result<Self, InputError> {
        let Some(Value::String(name)) = keys.remove("workload") else {
            let names = Self::offered().into_iter().map(|(name, _)| name).collect::<Vec<_>>().join(", ");
            return Err(InputError::new(format!("a plan needs `workload = \"...\"`, one of {names}")));
        };
        let name = name.trim().to_ascii_lowercase();
        let parameters: Vec<_> = match Shipped::named(&name) {
            Some(code) => code.parameters().iter().map(|parameter| parameter.name.clone()).collect(),
            None => {
                keys.get("parameters").and_then(Value::as_object).into_iter().flat_map(Keys::keys).cloned().collect()
            }
        };
        normalise(keys, fields_of(Self::form_of(&name)?), &parameters)?;
        Self::from_keys(&name, keys)
    }

    /// Every value of a plan's `workload` key, with its name for people. A user's own code comes last.
    pub fn offered() -> Vec<(&'static str, &'static str)> {
        let mut all = Self::LABELLED.to_vec();
        let own = all.pop();
        all.into_iter().chain(Shipped::all().iter().map(|code| (code.name, code.label()))).chain(own).collect()
    }

    /// The keys that its description declares.
    pub fn parameters(&self) -> &[custom::Parameter] {
        self.described().map_or(&[], custom::Settings::parameters)
    }

    /// Sets the parameter `name` to what a user typed. Nothing, if it has no such parameter.
    pub(crate) fn set_parameter(&mut self, name: &str, text: &str) -> Option<Result<(), InputError>> {
        let Self::Custom(settings) = self else { return None };
        let parameter = settings.parameters().iter().find(|parameter| parameter.name == name)?.clone();
        Some(settings.set(&parameter, text))
    }

    fn described(&self) -> Option<&custom::Settings> {
        if let Self::Custom(settings) = self { Some(settings) } else { None }
    }

    fn shipped(&self) -> Option<&'static Shipped> {
        self.described()?.shipped
    }
}

/// Every key of a plan whose workload has these of its own.
pub(crate) fn fields_of(workload: &'static [Field]) -> impl Iterator<Item = &'static Field> + Clone {
    Run::FORM.iter().chain(Target::FORM).chain(workload)
}

fn shipped(name: &str) -> Result<&'static Shipped, InputError> {
    let known = Workload::NAMES.iter().copied().chain(Shipped::all().iter().map(|code| code.name));
    Shipped::named(name).ok_or_else(|| InputError::unknown("workload", name, known).at_key("workload"))
}

/// A batch of transforms, unless it is beyond what can be planned.
fn fft_shape(n: &[u64], batch: u64, transform: Transform, precision: Precision) -> Result<Shape, Refusal> {
    Shape::new(n, batch, FftType::new(transform, precision)).map_err(|error| Refusal::new("fft_shape", error.message))
}
