//! Names call sites from the symbols in the program's files.

use std::{collections::BTreeMap, fs::File, ops::Range, path::Path};

use cpp_demangle::DemangleOptions;
use gridroom_model::pool::Framework;
use object::{Object, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};

use super::logs::Frame;

/// How the names of libraries begin that allocate for their callers, or that only start a program.
const OTHERS_FILES: [&str; 10] =
    ["libcuda", "libcufft", "libcublas", "libnv", "libacc", "libc.so", "libc-", "libpthread", "libffi", "ld-"];
/// The same for functions, which may be linked into the program itself.
const OTHERS_FUNCTIONS: [&str; 11] =
    ["_", "cuda", "libcudart", "cufft", "thrust::", "cub::", "std::", "Kokkos::", "pgf90", "pgi_", "operator"];
const LONGEST_NAME: usize = 80;

#[derive(Default)]
pub struct Names {
    pub by_site: BTreeMap<String, String>,
    /// A pool that is linked into the program.
    pub pool: Option<Framework>,
    /// Whether cuFFT is.
    pub has_cufft: bool,
}

impl Names {
    /// Each site gets the innermost function that is the program's own, and more than a wrapper of the allocator.
    pub fn find<'a>(sites: impl Iterator<Item = (&'a str, &'a [Frame])>) -> Self {
        let (mut names, mut files) = (Self::default(), BTreeMap::new());
        for (site, frames) in BTreeMap::from_iter(sites) {
            let function = frames.iter().find_map(|(file, offset)| {
                let functions = files.entry(file).or_insert_with(|| functions(file).unwrap_or_default());
                // A return address may be the first byte of the next function.
                let call = offset.checked_sub(1)?;
                let (offsets, symbol) = functions[..functions.partition_point(|(its, _)| its.start <= call)].last()?;
                Some(offsets.contains(&call).then(|| readable(symbol))?).filter(|name| is_telling(name))
            });
            if function.as_ref().is_some_and(|name| name.starts_with("amrex::") && name.contains("Arena")) {
                names.pool = Some(Framework::Amrex);
            }
            names.by_site.extend(function.map(|name| (site.to_owned(), name.chars().take(LONGEST_NAME).collect())));
        }
        let is_transform = |symbol: &str| symbol.starts_with("cufftExec") || symbol.starts_with("cufftXtExec");
        names.has_cufft = files.values().flatten().any(|(_, symbol)| is_transform(symbol));
        names
    }
}

/// Each function's offsets in the file and its symbol, in order.
fn functions(path: &Path) -> Option<Vec<(Range<u64>, String)>> {
    let name = path.file_name()?.to_string_lossy();
    if OTHERS_FILES.iter().any(|start| name.starts_with(start)) || name.contains("python") {
        return None;
    }
    let contents = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&contents).ok()?;
    let offset = |address: u64| {
        let mut segments = file.segments();
        segments.find_map(|segment| {
            let inside = address.checked_sub(segment.address()).filter(|&inside| inside < segment.size())?;
            segment.file_range().0.checked_add(inside)
        })
    };
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let symbols = symbols.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
    let mut functions = Vec::from_iter(symbols.filter_map(|symbol| {
        let start = offset(symbol.address())?;
        Some((start..start.checked_add(symbol.size())?, symbol.name().ok()?.to_owned()))
    }));
    functions.sort_by_key(|(offsets, _)| offsets.start);
    Some(functions)
}

/// As the source has it, without parameters or template arguments.
fn readable(symbol: &str) -> String {
    // Compilers add endings like `.isra.0` to their copies.
    let symbol = symbol.split('.').next().unwrap_or(symbol);
    if let Some((module, procedure)) = symbol.strip_prefix("__").and_then(|gfortran| gfortran.split_once("_MOD_")) {
        return format!("{module}::{procedure}");
    }
    let options = DemangleOptions::new().no_params().no_return_type();
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    let Some(name) = parsed.and_then(|parsed| parsed.demangle_with_options(&options).ok()) else {
        return symbol.trim_end_matches('_').to_owned();
    };
    let mut depth = 0;
    let is_outside = |&character: &char| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth == 0 && character != '>'
    };
    name.replace("(anonymous namespace)::", "").chars().filter(is_outside).collect()
}

fn is_telling(name: &str) -> bool {
    let is_allocator = ["malloc", "allocator"].iter().any(|word| name.to_lowercase().contains(word));
    !name.is_empty() && !is_allocator && !OTHERS_FUNCTIONS.iter().any(|start| name.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_read_as_their_source_does_and_plumbing_is_passed_over() {
        for (symbol, name, tells) in [
            ("_ZL4takem.isra.0", "take", true),
            ("_ZN4flow5FieldIdE6resizeEm", "flow::Field::resize", true),
            ("__m_mesh_MOD_init", "m_mesh::init", true),
            ("m_mesh_init_", "m_mesh_init", true),
            ("_ZN6thrust6detail11vector_baseIfE4initEm", "thrust::detail::vector_base::init", false),
            ("cudaMalloc", "cudaMalloc", false),
            ("__cudart601", "__cudart601", false),
            ("_Z10gpu_mallocm", "gpu_malloc", false),
        ] {
            assert_eq!((readable(symbol).as_str(), is_telling(name)), (name, tells));
        }
    }
}
