//! The options that say which plan is meant, shared by the commands that take one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gridroom_model::{
    Catalog, Link, Loaded, limits,
    loaded::{LOCAL_PAGE, NODES},
    plan::Target,
    version::{CudaVersion, CufftVersion},
};

use crate::{
    cli::{
        io::read::{read_profile, read_start},
        lists::clusters,
        local_page,
    },
    folders,
    node::uplink,
};

/// Where `gridroom serve` listens unless told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8722";

/// The card and its libraries.
#[derive(clap::Args)]
pub struct TargetArgs {
    /// The card, as `gridroom cards` lists it [default: h100-80gb]
    #[arg(long, value_name = "ID", conflicts_with = "profile")]
    card: Option<String>,
    /// Price with this profile, as `gridroom calibrate` wrote it
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// The CUDA toolkit that the code links, like 12.8, 12.4.1 or nvhpc-25.3. Without it the range covers 11.8 and later
    #[arg(long, value_name = "VERSION", conflicts_with = "cufft")]
    cuda: Option<CudaVersion>,
    /// The cuFFT release that the code links, like 11.0.2
    #[arg(long, value_name = "VERSION")]
    cufft: Option<CufftVersion>,
}

/// A plan, and changes to it.
#[derive(clap::Args)]
pub struct PlanArgs {
    /// A code's input file, a plan in TOML or JSON, a link, or - for standard input
    #[arg(value_name = "FILE|LINK", required_unless_present = "workload")]
    source: Option<PathBuf>,
    /// Plan for this code with no file, as `gridroom codes` lists it. Its keys have their defaults; give --grid too
    #[arg(long, value_name = "NAME", conflicts_with = "source")]
    workload: Option<String>,
    #[command(flatten)]
    target: TargetArgs,
    /// The machine, as `gridroom clusters` lists it, or the file of your own. It sets the card and the nodes
    #[arg(long, value_name = "NAME|FILE")]
    cluster: Option<String>,
    /// The grid, like 1024x1024x512 or 1024^3 [default: the file's]
    #[arg(long, value_name = "LENGTHS")]
    grid: Option<String>,
    /// The number of ranks launched [default: the file's]
    #[arg(long, value_name = "N")]
    gpus: Option<u32>,
    /// Fill this many of the cluster's nodes, in place of --gpus
    #[arg(long, value_name = "N", conflicts_with = "gpus")]
    nodes: Option<u32>,
    /// The width of the code's reals [default: double]
    #[arg(long, value_name = "double|single|half|bfloat16")]
    precision: Option<String>,
    /// The share of the card to keep free [default: 5]
    #[arg(long, value_name = "PERCENT")]
    margin: Option<String>,
    /// The memory that CUDA sees on one card, like 63.4GiB
    #[arg(long, value_name = "SIZE")]
    capacity: Option<String>,
    /// Change any key of the plan; an empty value unsets it
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// The page that links point at [default: that of your `gridroom serve`, while it runs]
    #[arg(long, value_name = "URL", env = "GRIDROOM_PUBLIC_URL")]
    public_url: Option<String>,
    /// Give no link
    #[arg(long)]
    no_link: bool,
}

fn key_and_value(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("write it like nccl=false")?;
    Ok((key.to_owned(), value.to_owned()))
}

impl TargetArgs {
    /// The bundled catalogue with `--profile` added, and the target that these options name.
    pub fn load(&self) -> Result<(Catalog, Target)> {
        self.cuda.map_or(Ok(()), CudaVersion::check).map_err(|error| error.at_key("--cuda"))?;
        let mut catalog = Catalog::bundled();
        let mut target = Target { card: self.card.clone(), cuda: self.cuda, cufft: self.cufft, ..Target::default() };
        if let Some(path) = &self.profile {
            let file = read_profile(path)?;
            target.card = Some(gridroom_model::cards::identify(&file.profile().device).id);
            target.profile = Some(file.id().clone());
            catalog.add(file);
        }
        Ok((catalog, target))
    }
}

impl PlanArgs {
    /// The file or link, which is empty with `--workload`.
    pub fn source(&self) -> &Path {
        self.source.as_deref().unwrap_or(Path::new(""))
    }

    /// Whether any plan is named, for a command that can do without.
    pub fn is_given(&self) -> bool {
        self.source.is_some() || self.workload.is_some()
    }

    /// The plan as the options leave it. Its answers have no link.
    pub fn load(&self) -> Result<Loaded> {
        let (loaded, changes) = self.open()?;
        Ok(loaded.with(changes)?)
    }

    /// The same for an answer with a link.
    pub fn load_for(&self, json: bool) -> Result<Loaded> {
        let mut loaded = self.load()?;
        loaded.page = self.page(json);
        Ok(loaded)
    }

    /// Where links point. People get one only if somebody serves its page. In JSON it also hands a plan on, and so
    /// does not depend on what is running.
    pub fn page(&self, json: bool) -> Option<String> {
        match &self.public_url {
            _ if self.no_link => None,
            Some(address) => Some(address.clone()),
            None if json => Some(LOCAL_PAGE.into()),
            None => local_page::find(&folders::state()?),
        }
    }

    /// The plan as it was read, and the changes that the options ask for.
    pub fn open(&self) -> Result<(Loaded, Vec<(String, String)>)> {
        let (catalog, target) = self.target.load()?;
        let source = self.source().to_string_lossy();
        let loaded = match (&self.workload, Link::short(&source)) {
            (Some(name), _) => Loaded::of_workload(name, catalog),
            (None, Some(short)) => Loaded::read(&source, uplink::follow(short)?.as_bytes(), catalog),
            (None, None) if Link::is_meant(&source) => Loaded::read(&source, source.as_bytes(), catalog),
            (None, None) => Loaded::read(&source, &read_start(self.source(), limits::RECORDING_BYTES)?, catalog),
        }?;
        let options = [
            ("cluster", self.cluster.as_deref().map(clusters::setting).transpose()?),
            ("card", target.card),
            ("profile", target.profile.map(String::from)),
            ("cuda", target.cuda.map(String::from)),
            ("cufft", target.cufft.map(String::from)),
            ("grid", self.grid.clone()),
            ("gpus", self.gpus.map(|gpus| gpus.to_string())),
            (NODES, self.nodes.map(|nodes| nodes.to_string())),
            ("precision", self.precision.clone()),
            ("margin", self.margin.clone()),
            ("capacity", self.capacity.clone()),
        ];
        let options = options.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        Ok((loaded, options.chain(self.set.iter().cloned()).collect()))
    }
}
