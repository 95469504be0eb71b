//! Call sites: a hash of the stack that is the same in every run and rank of a program.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    ops::Range,
};

use crate::{
    journal::hash,
    log::{Log, quoted},
    orders::POOL_SWITCHES,
};

/// Parts of the paths of each framework's libraries.
const FRAMEWORK_FILES: [(&str, &str); 5] = [
    ("libc10_cuda", "torch"),
    ("libtorch_cuda", "torch"),
    ("xla_cuda", "jax"),
    ("/jaxlib/", "jax"),
    ("/cupy/cuda/memory.", "cupy"),
];

/// Code in memory.
pub struct Mapping {
    pub addresses: Range<usize>,
    offset: usize,
    /// Empty for code that was compiled at run time.
    pub file: String,
}

pub fn mappings() -> Vec<Mapping> {
    let read = |line: &str| {
        let mut columns = line.splitn(6, ' ');
        let (start, end) = columns.next()?.split_once('-')?;
        columns.next().filter(|rights| rights.contains('x'))?;
        let number = |text| usize::from_str_radix(text, 16).ok();
        let offset = number(columns.next()?)?;
        let file = columns.nth(2).unwrap_or_default().trim().to_owned();
        Some(Mapping { addresses: number(start)?..number(end)?, offset, file })
    };
    String::from_utf8_lossy(&fs::read("/proc/self/maps").unwrap_or_default()).lines().filter_map(read).collect()
}

#[derive(Default)]
pub struct Sites {
    mappings: Vec<Mapping>,
    by_stack: BTreeMap<u64, u32>,
    frameworks: BTreeSet<&'static str>,
}

impl Sites {
    /// The site of these return addresses. A new one is logged with its frames, for `record` to name.
    pub fn site(&mut self, stack: &[usize], log: &mut Log) -> u32 {
        if let Some(&site) = self.by_stack.get(&hash(stack)) {
            return site;
        }
        if stack.iter().any(|&address| self.frame(address).is_none()) {
            self.mappings = mappings();
        }
        let own = self.frame(mappings as *const () as usize).map(|(file, _)| file);
        let frames = stack.iter().filter_map(|&address| self.frame(address));
        let frames = Vec::from_iter(frames.filter(|(file, _)| file.starts_with('/') && Some(*file) != own));
        let site = hash(Vec::from_iter(frames.iter().map(|(file, offset)| (file.rsplit('/').next(), offset)))) as u32;
        let framework =
            frames.iter().find_map(|(file, _)| FRAMEWORK_FILES.iter().find(|(part, _)| file.contains(part)));
        let frames = Vec::from_iter(frames.iter().map(|(file, offset)| format!("[{},{offset}]", quoted(file))));
        match framework {
            Some(&(_, name)) if self.frameworks.insert(name) => {
                let is_off = |&(whose, variable, off)| whose == name && env::var(variable).is_ok_and(|set| set == off);
                log.write(if POOL_SWITCHES.iter().any(is_off) { "pool_off" } else { "pool" }, quoted(name));
            }
            // All of a framework's arrays come from one place, so a name would say nothing.
            Some(_) => {}
            None => log.write("site", format_args!(r#"["{site:08x}",[{}]]"#, frames.join(","))),
        }
        self.by_stack.insert(hash(stack), site);
        site
    }

    /// The file that an address lies in, and the offset there.
    fn frame(&self, address: usize) -> Option<(&str, usize)> {
        let mapping = self.mappings.iter().find(|mapping| mapping.addresses.contains(&address))?;
        Some((&mapping.file, address - mapping.addresses.start + mapping.offset))
    }
}
