//! The user's command and input template, and how a size is written into them.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gridroom_model::{
    Grid, InputError,
    recording::format::{Header, VERSION},
};
use serde_json::Value;
use tempfile::TempPath;

use super::scratch::Scratch;

pub const AXES: [&str; 4] = ["nx", "ny", "nz", "nt"];
pub const GPUS: &str = "gpus";
/// Stands for the filled template's path.
pub const INPUT: &str = "input";
/// The program reads the template under its name without such an ending.
const TEMPLATE_ENDINGS: [&str; 3] = ["template", "tmpl", "tpl"];
/// They run the program, and are not it.
const LAUNCHERS: [&str; 4] = ["mpirun", "mpiexec", "srun", "env"];
const INTERPRETERS: [&str; 5] = ["torchrun", "sh", "bash", "python", "julia"];

/// What one run is given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Size {
    pub grid: Option<Grid>,
    pub gpus: Option<u32>,
    pub parameters: BTreeMap<String, Value>,
}

impl Size {
    fn value(&self, name: &str) -> Result<Option<String>, InputError> {
        let given = |value: Option<String>, option| {
            value.map(Some).ok_or_else(|| InputError::new(format!("`{{{name}}}` needs a value from {option}")))
        };
        match AXES.iter().position(|axis| *axis == name) {
            Some(axis) => given(self.grid.and_then(|grid| grid.get(axis).map(u64::to_string)), "--grid"),
            None if name == GPUS => given(self.gpus.map(|gpus| gpus.to_string()), "--gpus"),
            None => Ok(self.parameters.get(name).map(plain)),
        }
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// `64x64x48 on 2 ranks, stages=3`.
impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.grid.map_or(Ok(()), |grid| write!(f, "{grid}"))?;
        self.gpus.filter(|&gpus| gpus > 1).map_or(Ok(()), |gpus| write!(f, " on {gpus} ranks"))?;
        self.parameters.iter().try_for_each(|(name, value)| write!(f, ", {name}={}", plain(value)))
    }
}

pub struct Template {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

pub struct Program {
    /// Never empty.
    pub words: Vec<OsString>,
    pub template: Option<Template>,
}

impl Program {
    /// Whether the command or the template holds `{name}`.
    pub fn uses(&self, name: &str) -> bool {
        let texts = self.words.iter().map(|word| word.as_encoded_bytes());
        let mut texts = texts.chain(self.template.as_ref().map(|template| &template.bytes[..]));
        texts.any(|text| fill(text, |found| Ok((found == name).then(String::new))).is_ok_and(|filled| filled != text))
    }

    /// The words to run. A template is filled in `folder` or the scratch folder, or else as a file that is removed
    /// with the second value.
    pub fn prepare(
        &self,
        size: &Size,
        folder: &Path,
        scratch: Option<&Scratch>,
    ) -> Result<(Vec<OsString>, Option<TempPath>)> {
        use std::os::unix::ffi::OsStringExt;
        let (mut input, mut temporary) = (None, None);
        let names_template = |word: &OsString| self.template.as_ref().is_some_and(|it| is_same_file(&it.path, word));
        if let Some(Template { path, bytes }) = &self.template {
            let filled = fill(bytes, |name| size.value(name))?;
            let has_ending = TEMPLATE_ENDINGS.iter().any(|ending| path.extension().is_some_and(|its| its == *ending));
            let meant = if has_ending { path.with_extension("") } else { path.clone() };
            let is_named = self.uses(INPUT) || self.words.iter().any(names_template);
            input = scratch.map(|scratch| scratch.replace(&meant, &filled)).transpose()?.flatten();
            if input.is_none() && is_named {
                let place = folder.join("input").join(meant.file_name().unwrap_or_default());
                fs::create_dir(folder.join("input")).and_then(|()| fs::write(&place, filled))?;
                input = Some(place);
            } else if input.is_none() {
                if scratch.is_some() || meant.symlink_metadata().is_ok() {
                    let problem = format!("the filled template would replace {}", meant.display());
                    return Err(
                        InputError::new(format!("{problem}; write {{input}} where the command takes it")).into()
                    );
                }
                fs::write(&meant, filled).with_context(|| format!("cannot write {}", meant.display()))?;
                temporary = Some(TempPath::try_from_path(meant)?);
            }
        }
        let value = |name: &str| match &input {
            Some(input) if name == INPUT => Ok(Some(input.to_string_lossy().into_owned())),
            None if name == INPUT => Err(InputError::new("`{input}` needs a template from --input")),
            _ => size.value(name),
        };
        let word = |word: &OsString| match &input {
            Some(input) if names_template(word) => Ok(input.into()),
            _ => fill(word.as_encoded_bytes(), value).map(OsString::from_vec),
        };
        Ok((self.words.iter().map(word).collect::<Result<_, _>>()?, temporary))
    }

    /// What is known before the run.
    pub fn header(&self, size: &Size, is_dry: bool) -> Header {
        Header {
            recording: VERSION,
            grid: size.grid,
            ranks: size.gpus.unwrap_or(1),
            parameters: size.parameters.clone(),
            card: None,
            cufft: None,
            dry: is_dry,
            pool: None,
            pool_off: None,
            program: self.name(),
            dry_check: None,
            static_cufft: false,
        }
    }

    /// The first word that is a program and no runner, or an interpreter's script. Other words may be secrets.
    fn name(&self) -> Option<String> {
        let folders = Vec::from_iter(env::var_os("PATH").iter().flat_map(env::split_paths));
        let is_program = |file: &Path| file.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0);
        let mut wants_script = false;
        self.words.iter().map(Path::new).find_map(|word| {
            let name = word.file_name()?.to_str()?;
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            let runs = wants_script && word.is_file()
                || is_program(word)
                || folders.iter().any(|folder| is_program(&folder.join(word)));
            wants_script |= INTERPRETERS.contains(&stem);
            (runs && !LAUNCHERS.contains(&stem) && !INTERPRETERS.contains(&stem)).then(|| name.to_owned())
        })
    }
}

fn is_same_file(path: &Path, word: &OsString) -> bool {
    path.canonicalize().is_ok_and(|path| Path::new(word).canonicalize().is_ok_and(|word| word == path))
}

/// Replaces each `{name}` that has a value. Other braces stay, and so does a shell's `${name}`.
fn fill(text: &[u8], value: impl Fn(&str) -> Result<Option<String>, InputError>) -> Result<Vec<u8>, InputError> {
    let mut parts = text.split(|&byte| byte == b'{');
    let mut filled = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let end = part.iter().position(|&byte| byte == b'}').filter(|_| !filled.ends_with(b"$"));
        let name = end.and_then(|end| str::from_utf8(&part[..end]).ok());
        match name.map(&value).transpose()?.flatten().zip(end) {
            Some((value, end)) => filled.extend([value.as_bytes(), &part[end + 1..]].concat()),
            None => filled.extend([b"{", part].concat()),
        }
    }
    Ok(filled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_names_are_filled_and_all_other_bytes_stay() {
        let parameters = [("scheme".into(), "rk3".into())].into();
        let size = Size { grid: "8x9".parse().ok(), gpus: Some(2), parameters };
        let filled = |text: &[u8]| fill(text, |name| size.value(name));
        assert_eq!(
            filled(b"\xef\xbb\xbf{\"n\": {{nx}, {ny}}, {scheme}/{gpus} ${nx} {other} \xb5 {\r\n").unwrap(),
            b"\xef\xbb\xbf{\"n\": {8, 9}, rk3/2 ${nx} {other} \xb5 {\r\n"
        );
        assert_eq!(filled(b"{nz}").unwrap_err().to_string(), "`{nz}` needs a value from --grid");
    }
}
