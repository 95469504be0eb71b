//! Measures everything that goes into a profile.

use std::{fs, path::PathBuf, thread, time::Instant};

use anstream::eprintln;
use anyhow::Result;
use gridroom_model::{
    Bytes, Profile, ProfileFile,
    fft::lengths::Effort,
    profile::{Cufftmp, Library, Record},
};

use super::{
    costs, cufftmp,
    fft_workers::FftWorkers,
    journal::Journal,
    protocol::{FftLibrary, Gpu, Optional, Others},
    session::{Disturbed, Session},
    table,
};
use crate::folders;

/// A context, and the tables of the largest plan that a worker is asked about.
const WORKER_MEMORY: Bytes = Bytes::mib(1536);

#[derive(Default)]
pub struct Options {
    pub effort: Effort,
    pub cluster: Option<String>,
    /// The most processes to question cuFFT with; one for each core unless set.
    pub workers: Option<usize>,
    /// Where to keep cuFFT's answers for good. Otherwise they are kept only until the end.
    pub readings: Option<PathBuf>,
    /// What ranks on several GPUs measured together, or why they could not.
    pub together: Option<Result<(u32, Bytes)>>,
}

/// How many workers the cores and `free` memory allow.
pub(super) fn workers(wanted: Option<usize>, free: Bytes) -> usize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    wanted.unwrap_or(cores).min((free.get() / WORKER_MEMORY.get()) as usize).max(1)
}

pub(super) fn calibrate(gpu: &dyn Gpu, options: Options) -> Result<ProfileFile> {
    let start = Instant::now();
    let (node, others) =
        Session::steadily(gpu, FftLibrary::Cufft, |session| Ok((session.description.clone(), session.others)))?;
    let (device, cufft) = (node.device, node.library);
    eprintln!("Calibrating {} ({}) with cuFFT {cufft} from {}", device.name, device.capacity, node.loaded.join(", "));
    let mut remarks = Vec::new();
    let mut free = device.capacity;
    match others {
        Others::Steady(Bytes::ZERO) => {}
        Others::Steady(size) => {
            remarks.push(format!(
                "Other processes held {size} of the card. It stayed the same during each reading, and was subtracted."
            ));
            free = (free - size).scale(1, 4);
        }
        Others::Moving | Others::Unknown => remarks.push(Record::UNCHECKED.into()),
    }

    eprintln!("Measuring the context, allocations, handles and plans");
    let driver = costs::driver(gpu)?;
    let plans = costs::plans(gpu)?;
    let together = options.together.transpose().unwrap_or_else(|error| {
        remarks.push(format!("NCCL was not measured on several GPUs: {error:#}."));
        None
    });
    let cufftmp = measure_cufftmp(gpu, together)?;

    let host = gethostname::gethostname().to_string_lossy().into_owned();
    let passing = || Some(folders::cache()?.join(format!("readings-{host}-{}-{cufft}.jsonl", node.uuid)));
    let path = options.readings.clone().or_else(passing);
    let subject = format!("cuFFT {cufft} on compute capability {}", device.compute_capability);
    let journal = match path.as_ref().map(|path| Journal::open(path, &subject)).transpose() {
        // A read-only home costs only the means to resume.
        Err(error) if options.readings.is_none() => {
            eprintln!("An interruption will lose the work so far: {error:#}");
            Journal::default()
        }
        opened => opened?.unwrap_or_default(),
    };
    if journal.len() > 0 {
        eprintln!("Resuming with {} earlier readings", journal.len());
        remarks.push(format!("It resumed with {} earlier readings, whose time is not counted.", journal.len()));
    }
    let mut pool = FftWorkers::new(gpu, workers(options.workers, free), journal)?;
    eprintln!("Learning cuFFT's work areas with {} processes", pool.workers());
    let (table, score) = table::learn(&mut pool, cufft, options.effort)?;
    remarks
        .extend(pool.lost.first().map(|first| format!("{} plans got no answer, the first {first}", pool.lost.len())));

    let library = Library {
        cufft,
        first_plan: plans.first,
        further_plan: plans.further,
        complex_copies: plans.complex_copies,
        real_copies: plans.real_copies,
        table,
        cufftmp,
    };
    let record = Record {
        node: host,
        cluster: options.cluster,
        measured_at: jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        driver: node.driver,
        agent: env!("CARGO_PKG_VERSION").into(),
        quick: options.effort == Effort::Quick,
        seconds: start.elapsed().as_secs() as u32,
        scores: vec![score],
        remarks,
    };
    // A profile that fails its own checks is no fault of the user's.
    let file = ProfileFile::new(Profile { device, driver, libraries: vec![library] }, record)
        .map_err(|error| anyhow::anyhow!("the readings make no sense: {error}"))?;
    if let Some(path) = path.filter(|_| options.readings.is_none()) {
        let _ = fs::remove_file(path);
    }
    Ok(file)
}

fn measure_cufftmp(gpu: &dyn Gpu, together: Option<(u32, Bytes)>) -> Result<Cufftmp> {
    if !gpu.has(Optional::Cufftmp) {
        eprintln!("cuFFTMp was not found, so its lines will be bounded; --libs-from names where it is");
        return Ok(Cufftmp::Absent);
    }
    eprintln!("Measuring cuFFTMp, NVSHMEM and NCCL");
    match cufftmp::costs(gpu, together) {
        Ok((costs, loaded)) => {
            eprintln!("cuFFTMp {} loaded {}", costs.version, loaded.join(", "));
            Ok(Cufftmp::Measured(costs))
        }
        Err(error) if error.is::<Disturbed>() => Err(error),
        Err(error) => {
            eprintln!("cuFFTMp made no plan, so its lines will be bounded: {error:#}");
            Ok(Cufftmp::Failed(format!("{error:#}")))
        }
    }
}

#[cfg(test)]
mod tests {
    use gridroom_model::Span;

    use super::*;
    use crate::node::probe::fake::{Fake, Neighbour};

    fn quick(fake: &Fake, folder: &tempfile::TempDir) -> Result<ProfileFile> {
        calibrate(
            fake,
            Options {
                effort: Effort::Quick,
                workers: Some(2),
                readings: Some(folder.path().join("readings")),
                ..Options::default()
            },
        )
    }

    #[test]
    fn the_profile_holds_what_the_card_charged_and_a_second_run_resumes() {
        let (fake, folder) = (Fake::default(), tempfile::tempdir().unwrap());
        let file = quick(&fake, &folder).unwrap();
        let Profile { driver, libraries, .. } = file.profile();
        assert_eq!((driver.context, driver.step, driver.unusable), (Fake::CONTEXT, Fake::STEP, Some(Fake::STEP)));
        let Cufftmp::Measured(costs) = &libraries[0].cufftmp else { panic!("{:?}", libraries[0].cufftmp) };
        assert_eq!((costs.heap_step, costs.heap_reserve.expected()), (Fake::HEAP_STEP, Fake::HEAP_RESERVE));
        assert_eq!(costs.nccl, [(1, Fake::NCCL)]);
        assert_eq!(libraries[0].first_plan, Span::from(Fake::PLAN));
        assert_eq!(file.record().remarks, [""; 0]);

        let asked = fake.queries();
        assert_eq!(quick(&fake, &folder).unwrap().id(), file.id());
        assert_eq!(fake.queries(), asked);
    }

    #[test]
    fn a_neighbour_that_keeps_moving_gives_no_profile() {
        let fake = Fake::beside(Neighbour::MovesFor(usize::MAX));
        assert!(quick(&fake, &tempfile::tempdir().unwrap()).unwrap_err().is::<Disturbed>());
    }

    #[test]
    fn a_disturbed_reading_is_taken_again() {
        let driver = costs::driver(&Fake::beside(Neighbour::MovesFor(4))).unwrap();
        assert_eq!((driver.context, driver.step), (Fake::CONTEXT, Fake::STEP));
        assert_eq!(driver.unusable, None, "a shared card must not be filled");
    }

    #[test]
    fn what_nvml_hides_is_remarked_and_never_taken_for_nothing() {
        let file = quick(&Fake::beside(Neighbour::Hidden), &tempfile::tempdir().unwrap()).unwrap();
        assert!(file.record().remarks[0].contains("not checked"));
        assert!(file.profile().driver.context > Fake::CONTEXT);
        assert_eq!(file.profile().driver.unusable, None, "a card whose users are hidden must not be filled");
    }

    #[test]
    fn aborts_inside_the_libraries_are_recorded() {
        let file = quick(&Fake::aborting(), &tempfile::tempdir().unwrap()).unwrap();
        assert_eq!(file.profile().libraries[0].cufftmp, Cufftmp::Failed("aborted".into()));
        assert!(file.record().remarks[0].contains("got no answer"));
    }
}
