//! Invented programs with the habits of real ones.

use fastrand::Rng;
use gridroom_model::fft::FftType;

use super::stand_in::{Rank, share};

/// Slabs with halos, a field for each scalar, buffers for each neighbour, and an output that rank 0 gathers.
pub fn slabs(own: &mut Rank) {
    let [nx, ny, nz] = own.n[..] else { panic!() };
    let mine = share(nz, own.ranks, own.rank);
    own.name("field", "make_fields");
    for _ in 0..4 + 2 * own.scalars {
        own.take("field", 8 * (nx + 4) * (ny + 4) * (mine + 4));
    }
    for (site, exists) in [("down", own.rank > 0), ("up", own.rank + 1 < own.ranks)] {
        (0..2 * u64::from(exists)).for_each(|_| _ = own.take(site, 16 * (nx + 4) * (ny + 4)));
    }
    // More steps are taken on a finer grid.
    for _ in 0..nx.min(200) / 20 {
        let scratch = own.take("scratch", 24 * nx * ny * mine);
        own.free(scratch);
    }
    if own.rank == 0 {
        let output = own.take("output", 4 * nx * ny * nz);
        own.free(output);
    }
    own.host((300 << 20) + 16 * nx * ny * mine + if own.rank == 0 { 8 * own.points() } else { 0 });
}

/// Lattice Boltzmann with a padded pitch, in blocks as `MPI_Dims_create` gives them for two axes.
pub fn boltzmann(own: &mut Rank) {
    let (rows, columns) = pencil_grid(own.ranks);
    let (ly, lz) = (share(own.n[1], rows, own.rank % rows), share(own.n[2], columns, own.rank / rows));
    let cells = (own.n[0] + 2).next_multiple_of(32) * (ly + 2) * (lz + 2);
    for (site, bytes) in [("f", 76), ("f", 76), ("flags", 1), ("moments", 16)] {
        own.take(site, bytes * cells);
    }
    for (parts, face) in [(rows, own.n[0] * lz), (columns, own.n[0] * ly)] {
        (0..4 * u64::from(parts > 1)).for_each(|_| _ = own.take("halo", 20 * face));
    }
    own.take("sums", 4 * cells.div_ceil(256));
}

fn pencil_grid(ranks: u64) -> (u64, u64) {
    let columns = (1..=ranks.isqrt()).rfind(|columns| ranks.is_multiple_of(*columns)).unwrap();
    (ranks / columns, columns)
}

/// Three arrays on each level, down to four points.
pub fn multigrid(own: &mut Rank) {
    let mut n = [own.n[0], own.n[1], own.n[2].div_ceil(own.ranks)];
    while n.iter().all(|&length| length >= 4) {
        (0..3).for_each(|_| _ = own.take("level", 8 * n.iter().map(|length| length + 2).product::<u64>()));
        n = n.map(|length| length.div_ceil(2));
    }
}

/// Pitched fields in pencils, with levels that come and go and a message for each field.
pub fn pitched_levels(own: &mut Rank) {
    let (rows, columns) = pencil_grid(own.ranks);
    let mine = [own.n[0], share(own.n[1], columns, own.rank % columns), share(own.n[2], rows, own.rank / columns)];
    let field = |[x, y, z]: [u64; 3]| (8 * (x + 2)).next_multiple_of(512) * (y + 2) * (z + 2);
    (0..3 + own.scalars).for_each(|_| _ = own.take("field", field(mine)));
    for (site, parts, side) in [("z", rows, mine[1]), ("y", columns, mine[2])] {
        (0..4 * u64::from(parts > 1))
            .for_each(|_| _ = own.take(site, 8 * (mine[0] + 2) * (side + 2) * (3 + own.scalars)));
    }
    let levels =
        (0..).map(|level| mine.map(|length| length >> level)).take_while(|n| n.iter().all(|&length| length >= 4));
    let taken: Vec<_> = levels.flat_map(|n| [n; 3]).map(|n| own.take("level", field(n))).collect();
    taken.into_iter().for_each(|id| own.free(id));
}

/// Transposes between slabs, or between pencils where slabs would be thin, with one work area for all plans.
pub fn transposes(own: &mut Rank) {
    let [nx, ny, nz] = own.n[..] else { panic!() };
    let (rows, columns) = if nz >= 32 * own.ranks { (1, own.ranks) } else { pencil_grid(own.ranks) };
    let part = |length, parts, index| share(length, parts, parts - 1 - index);
    let (row, column, half) = (own.rank / columns, own.rank % columns, nx / 2 + 1);
    let lines = [
        part(ny, rows, row) * part(nz, columns, column),
        part(half, rows, row) * part(nz, columns, column),
        part(half, rows, row) * part(ny, columns, column),
    ];
    let most = 16 * (half * lines[0]).max(ny * lines[1]).max(nz * lines[2]);
    let plans = [
        (nx, lines[0], FftType::D2Z),
        (nx, lines[0], FftType::Z2D),
        (ny, lines[1], FftType::Z2Z),
        (nz, lines[2], FftType::Z2Z),
    ];
    let work = plans.map(|(length, batch, kind)| own.plan(&[length], batch, kind, false)).into_iter().max().unwrap();
    if work > 0 {
        own.take("work", work);
    }
    for site in ["in", "out", "aux"] {
        own.take(site, most);
    }
}

/// A lattice code that cuts its longest even axis, and keeps freed blocks for requests of over half their size.
pub fn lattice(own: &mut Rank) {
    let (mut local, mut parts) = (own.n.clone(), vec![1; own.n.len()]);
    for factor in [3, 2, 2, 2, 2] {
        if (own.ranks / parts.iter().product::<u64>()).is_multiple_of(factor) {
            let merit = |axis: &usize| (local[*axis].is_multiple_of(factor), local[*axis]);
            let axis = (0..local.len()).max_by_key(merit).unwrap();
            (local[axis], parts[axis]) = (local[axis].div_ceil(factor), parts[axis] * factor);
        }
    }
    let volume: u64 = local.iter().product();
    let faces: Vec<_> =
        local.iter().zip(&parts).filter(|(_, parts)| **parts > 1).map(|(length, _)| volume / length).collect();
    let sites = (volume + 2 * faces.iter().sum::<u64>()).next_multiple_of(256);
    (0..8).for_each(|_| _ = own.take("neighbours", 4 * volume));
    own.take("coordinates", 16 * volume);
    faces.iter().flat_map(|face| [face; 2]).for_each(|face| _ = own.take("send list", 4 * face));
    own.take("random", 393_216);
    let mut idle = Vec::<u64>::new();
    // Each is the bytes of a site, and whether the field is read across ranks and is freed again.
    let fields = [(144, true, false); 4].into_iter().chain([(64, false, false); 4]).chain([
        (144, true, true),
        (8, false, true),
        (144, true, true),
    ]);
    for (index, (bytes, is_read, is_freed)) in fields.enumerate() {
        let messages = faces.iter().filter(|_| is_read).flat_map(|face| [("message", bytes * face); 4]);
        let requests = [("field", bytes * sites), ("sum", 8 * volume.div_ceil(256))].into_iter().chain(messages);
        let mut held = Vec::new();
        for (site, size) in requests {
            let fitting = (0..idle.len())
                .filter(|&block| (size..2 * size).contains(&idle[block]))
                .min_by_key(|&block| idle[block]);
            held.push(fitting.map(|block| idle.swap_remove(block)).unwrap_or_else(|| {
                own.take(&format!("{site} {index}"), size);
                size
            }));
        }
        idle.extend(if is_freed { held } else { vec![held[1]] });
    }
}

/// A field, and particles whose number depends on the data.
pub fn particles(scatter: u64) -> impl Fn(&mut Rank) {
    move |own| {
        let points = own.points() / own.ranks;
        own.take("field", 8 * points);
        own.take("particles", 24 * (points * Rng::with_seed(points).u64(1000..1000 + 10 * scatter) / 1000));
    }
}

/// Arrays of random shapes with random lifetimes. With an even `seed` they have no call sites.
pub fn random(seed: u64) -> impl Fn(&mut Rank) {
    move |own| {
        let mut rng = Rng::with_seed(seed);
        let (split, halo, pitch) = (rng.usize(0..3), 2 * rng.u64(1..4), 8 << rng.u64(0..4));
        let mut n = own.n.clone();
        n[split] = share(n[split], own.ranks, own.rank);
        let last = if split == 2 { 0 } else { 2 };
        let changed = |change: &dyn Fn(usize, u64) -> u64| {
            n.iter().enumerate().map(|(axis, &length)| change(axis, length)).product::<u64>()
        };
        let shapes = [
            changed(&|_, length| length),
            changed(&|_, length| length + halo),
            changed(&|axis, length| if axis == last { (length + halo).next_multiple_of(pitch) } else { length + halo }),
            changed(&|axis, length| if axis == last { length / 2 + 1 } else { length }),
            changed(&|axis, length| if axis == split { halo } else { length }),
            changed(&|_, length| length) + 2 * (n[0] * n[1] + n[1] * n[2]) + 7 * n[0],
            n[last],
            1 << rng.u64(4..20),
        ];
        let mut live = Vec::new();
        for step in 0..rng.usize(20..80) {
            let site = if seed.is_multiple_of(2) { String::new() } else { format!("{}", step / 2) };
            let bytes = [1, 4, 8, 8, 16, 24][rng.usize(..6)] * shapes[rng.usize(..shapes.len())];
            match rng.u8(..10) {
                0 if own.ranks == 1 => {}
                1 => (0..own.n[0].min(160) / 40).for_each(|_| {
                    let passing = own.take(&site, bytes);
                    own.free(passing);
                }),
                2..6 => live.push(Some(own.take(&site, bytes))),
                0 => _ = own.take(&site, bytes),
                _ if live.is_empty() => {}
                _ => live.swap_remove(rng.usize(..live.len())).into_iter().for_each(|id| own.free(id)),
            }
        }
        if seed.is_multiple_of(3) {
            own.plan(&[n[(split + 1) % 3], n[(split + 2) % 3]], n[split], FftType::D2Z, true);
        }
        own.take("last", 8 * shapes[1]);
    }
}
