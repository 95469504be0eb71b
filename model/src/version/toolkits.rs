//! Which cuFFT each toolkit ships.

use super::{CudaVersion, CufftVersion};
use crate::InputError;

const fn cuda(major: u16, minor: u16) -> CudaVersion {
    CudaVersion::new(major, minor)
}

/// Every toolkit that a listed card can use, oldest first, with the cuFFT of its last update.
pub const TOOLKITS: &[(CudaVersion, CufftVersion)] = &[
    (cuda(8, 0), CufftVersion(8, 0, 0)),
    (cuda(9, 0), CufftVersion(9, 0, 0)),
    (cuda(9, 1), CufftVersion(9, 1, 0)),
    (cuda(9, 2), CufftVersion(9, 2, 0)),
    (cuda(10, 0), CufftVersion(10, 0, 0)),
    (cuda(10, 1), CufftVersion(10, 1, 1)),
    (cuda(10, 2), CufftVersion(10, 1, 2)),
    (cuda(11, 0), CufftVersion(10, 2, 1)),
    (cuda(11, 1), CufftVersion(10, 3, 0)),
    (cuda(11, 2), CufftVersion(10, 4, 1)),
    (cuda(11, 3), CufftVersion(10, 4, 2)),
    (cuda(11, 4), CufftVersion(10, 5, 2)),
    (cuda(11, 5), CufftVersion(10, 6, 0)),
    (cuda(11, 6), CufftVersion(10, 7, 2)),
    (cuda(11, 7), CufftVersion(10, 7, 2)),
    (cuda(11, 8), CufftVersion(10, 9, 0)),
    (cuda(12, 0), CufftVersion(11, 0, 1)),
    (cuda(12, 1), CufftVersion(11, 0, 2)),
    (cuda(12, 2), CufftVersion(11, 0, 8)),
    (cuda(12, 3), CufftVersion(11, 0, 12)),
    (cuda(12, 4), CufftVersion(11, 2, 1)),
    (cuda(12, 5), CufftVersion(11, 2, 3)),
    (cuda(12, 6), CufftVersion(11, 3, 0)),
    (cuda(12, 8), CufftVersion(11, 3, 3)),
    (cuda(12, 9), CufftVersion(11, 4, 1)),
    (cuda(13, 0), CufftVersion(12, 0, 0)),
    (cuda(13, 1), CufftVersion(12, 1, 0)),
    (cuda(13, 2), CufftVersion(12, 2, 0)),
    (cuda(13, 3), CufftVersion(12, 3, 0)),
    (cuda(13, 4), CufftVersion(12, 4, 0)),
    (cuda(13, 5), CufftVersion(12, 5, 0)),
];

/// The updates that ship an earlier cuFFT than their toolkit's last.
const EARLY_UPDATES: &[(CudaVersion, u16, CufftVersion)] = &[
    (cuda(11, 2), 0, CufftVersion(10, 4, 0)),
    (cuda(11, 4), 0, CufftVersion(10, 5, 0)),
    (cuda(11, 4), 1, CufftVersion(10, 5, 1)),
    (cuda(11, 6), 0, CufftVersion(10, 7, 0)),
    (cuda(11, 6), 1, CufftVersion(10, 7, 1)),
    (cuda(12, 0), 0, CufftVersion(11, 0, 0)),
    (cuda(12, 3), 0, CufftVersion(11, 0, 11)),
    (cuda(12, 4), 0, CufftVersion(11, 2, 0)),
    (cuda(12, 6), 0, CufftVersion(11, 2, 6)),
    (cuda(12, 6), 1, CufftVersion(11, 2, 6)),
    (cuda(12, 9), 0, CufftVersion(11, 4, 0)),
];

/// Releases of the HPC SDK, with the newest toolkit in each and the oldest that it is known to hold.
const SDKS: &[[CudaVersion; 3]] = &[
    [cuda(21, 9), cuda(11, 4), cuda(11, 4)],
    [cuda(22, 5), cuda(11, 7), cuda(10, 2)],
    [cuda(23, 1), cuda(12, 0), cuda(12, 0)],
    [cuda(23, 9), cuda(12, 2), cuda(11, 8)],
    [cuda(24, 1), cuda(12, 3), cuda(12, 3)],
    [cuda(25, 3), cuda(12, 8), cuda(12, 8)],
    [cuda(25, 9), cuda(13, 0), cuda(12, 9)],
    [cuda(25, 11), cuda(13, 0), cuda(12, 9)],
    [cuda(26, 9), cuda(13, 3), cuda(12, 9)],
];

/// Where no version is given, the range covers this release, that of CUDA 11.8, and all later ones.
pub const OLDEST_COVERED: CufftVersion = CufftVersion(10, 9, 0);

/// Where no version is given, the expected value is that of this release, CUDA 13.0's.
pub const USUAL: CufftVersion = CufftVersion(12, 0, 0);

/// Releases that gave the same work areas on 2,000 random plans as one with a bundled table, and so share it.
const SHARED_TABLES: &[(CufftVersion, &[CufftVersion])] = &[
    (
        CufftVersion(11, 2, 1),
        &[
            CufftVersion(11, 0, 8),
            CufftVersion(11, 0, 11),
            CufftVersion(11, 0, 12),
            CufftVersion(11, 2, 0),
            CufftVersion(11, 2, 3),
            CufftVersion(11, 2, 6),
        ],
    ),
    (CufftVersion(11, 4, 1), &[CufftVersion(11, 4, 0)]),
    (CufftVersion(12, 0, 0), &[CufftVersion(12, 1, 0), CufftVersion(12, 2, 0)]),
    (CufftVersion(12, 4, 0), &[CufftVersion(12, 3, 0)]),
];

/// The cuFFT releases that a plan may link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Releases {
    One(CufftVersion),
    /// Any from `oldest` on.
    Open {
        oldest: CufftVersion,
        likeliest: Option<CufftVersion>,
    },
}

impl CudaVersion {
    /// A toolkit, whichever its update.
    pub const fn new(major: u16, minor: u16) -> Self {
        Self { major, minor, update: None }
    }

    /// The cuFFT that this toolkit ships, if that is known and there is only one.
    pub fn cufft(self) -> Option<CufftVersion> {
        match self.releases()? {
            Releases::One(release) => Some(release),
            Releases::Open { .. } => None,
        }
    }

    /// The newest cuFFT that it is sure to hold. An SDK that is not listed holds that of the listed one before it.
    pub(crate) fn newest_cufft(self) -> Option<CufftVersion> {
        match self.releases()? {
            Releases::One(newest) | Releases::Open { likeliest: Some(newest), .. } => Some(newest),
            Releases::Open { oldest, likeliest: None } => {
                SDKS.iter().rfind(|[sdk, ..]| *sdk <= self).map_or(Some(oldest), |[_, newest, _]| newest.cufft())
            }
        }
    }

    /// # Errors
    /// If NVIDIA has released no such version, or none that a listed card can use.
    pub fn check(self) -> Result<(), InputError> {
        if self.releases().is_some() {
            return Ok(());
        }
        let (oldest, newest) = (TOOLKITS[0].0, TOOLKITS[TOOLKITS.len() - 1].0);
        Err(InputError::new(if self < oldest {
            format!("CUDA {self} is older than any that gridroom knows, which start at {oldest}")
        } else if self > newest {
            format!("CUDA {self} is not known; the newest is {newest}. For a later one, give its `cufft` version")
        } else {
            format!(
                "there is no CUDA {self} toolkit; nvidia-smi shows the driver's version, `nvcc --version` the toolkit's"
            )
        }))
    }

    fn releases(self) -> Option<Releases> {
        let whole = cuda(self.major, self.minor);
        let last = |wanted| TOOLKITS.iter().find(|(cuda, _)| *cuda == wanted).map(|(_, cufft)| *cufft);
        let early = EARLY_UPDATES.iter().find(|(cuda, update, _)| *cuda == whole && Some(*update) == self.update);
        if let Some(release) = early.map(|(.., cufft)| *cufft).or_else(|| last(whole)) {
            return Some(Releases::One(release));
        }
        match SDKS.iter().find(|[sdk, ..]| *sdk == whole) {
            Some(&[_, newest, oldest]) if newest == oldest => last(newest).map(Releases::One),
            Some(&[_, newest, oldest]) => Some(Releases::Open { oldest: last(oldest)?, likeliest: last(newest) }),
            // The SDK is numbered by year and month, and held toolkits before 11.8 until 2023.
            None if (20..=26).contains(&self.major) && (1..=12).contains(&self.minor) => {
                let oldest = if self.major <= 23 { last(cuda(10, 2))? } else { OLDEST_COVERED };
                Some(Releases::Open { oldest, likeliest: None })
            }
            None => None,
        }
    }
}

impl Releases {
    pub fn of(cufft: Option<CufftVersion>, cuda: Option<CudaVersion>) -> Self {
        let open = |oldest| Self::Open { oldest, likeliest: None };
        match (cufft, cuda) {
            (Some(release), _) => Self::One(release),
            (None, Some(cuda)) => cuda.releases().unwrap_or(open(TOOLKITS[0].1)),
            (None, None) => open(OLDEST_COVERED),
        }
    }

    pub fn oldest(self) -> CufftVersion {
        let (Self::One(oldest) | Self::Open { oldest, .. }) = self;
        oldest
    }
}

impl CufftVersion {
    /// The release whose bundled table holds for this one: itself, unless it shares another's.
    pub(crate) fn bundled_as(self) -> Self {
        SHARED_TABLES.iter().find(|(_, sharers)| sharers.contains(&self)).map_or(self, |(owner, _)| *owner)
    }

    /// The toolkit that it looks like, where no toolkit ships such a cuFFT: the two are easily mixed up.
    pub(crate) fn as_mistaken_toolkit(self) -> Option<CudaVersion> {
        let lookalike = cuda(self.0, self.1);
        let is_shipped = TOOLKITS.iter().any(|(_, cufft)| (cufft.0, cufft.1) == (self.0, self.1));
        (!is_shipped && TOOLKITS.iter().any(|(cuda, _)| *cuda == lookalike)).then_some(lookalike)
    }
}
