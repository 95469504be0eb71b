//! Tells a slip of the fingers from another name.

/// Names this long may hold two slips.
const LONG: usize = 8;
/// Longer names are only compared letter for letter, since their distance takes long to find.
const LONGEST: usize = 32;

/// Whether one name is most likely the other mistyped. Case makes no difference.
pub(crate) fn is_slip(one: &str, other: &str) -> bool {
    Name::new(one).is_slip_for(&Name::new(other))
}

/// The one of `known` that `name` is a slip for.
pub(crate) fn meant<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    known.into_iter().filter(|known| is_slip(name, known)).min_by_key(|known| strsim::osa_distance(name, known))
}

/// The first two of `names` that differ only by a slip.
pub(crate) fn find_slip<'a>(names: &[&'a str]) -> Option<[&'a str; 2]> {
    let names: Vec<_> = names.iter().map(|name| Name::new(name)).collect();
    names.iter().enumerate().find_map(|(index, name)| {
        names[..index].iter().find(|earlier| earlier.is_slip_for(name)).map(|earlier| [earlier.written, name.written])
    })
}

/// A name, ready to be compared with many.
struct Name<'a> {
    written: &'a str,
    /// Its letters, in lower case.
    letters: String,
    /// Its digits. Names that are numbered differently are different on purpose.
    digits: String,
    /// A bit for each kind of letter, which rules most pairs out at once.
    kinds: u64,
}

impl<'a> Name<'a> {
    fn new(written: &'a str) -> Self {
        let letters = written.to_lowercase().replace(|character: char| !character.is_alphabetic(), "");
        let kinds = letters.chars().fold(0, |kinds, letter| kinds | 1 << (u32::from(letter) % 64));
        Self { written, letters, digits: written.matches(char::is_numeric).collect(), kinds }
    }

    fn is_slip_for(&self, other: &Self) -> bool {
        if (self.kinds ^ other.kinds).count_ones() > 4 || self.digits != other.digits {
            return false;
        }
        let [one, two] = [self, other].map(|name| name.letters.chars().count());
        if self.letters == other.letters {
            return one > 0;
        }
        let starts_alike = self.letters.chars().next() == other.letters.chars().next();
        let most = match one.min(two) {
            ..3 => 0,
            // Among the shortest, `fwd` and `bwd` or `fft` and `ifft` are different words.
            3 => usize::from(self.kinds == other.kinds || starts_alike && one != two),
            4..LONG => 1,
            _ => 1 + usize::from(starts_alike),
        };
        one.abs_diff(two) <= most
            && one.min(two) <= LONGEST
            && self.stem().is_none_or(|stem| Some(stem) != other.stem())
            && strsim::osa_distance(&self.letters, &other.letters) <= most
    }

    /// What comes before a label, as in `sweep_x`, `sweepy`, `swap-xy` or `stageB`.
    fn stem(&self) -> Option<&'a str> {
        let set_off = self.written.rsplit_once(['_', '-', '.', ' ']).filter(|(_, label)| label.chars().count() <= 2);
        let joined = || self.written.strip_suffix(|last: char| last.is_uppercase() || "xyz".contains(last));
        set_off.map(|(stem, _)| stem).or_else(joined)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_told_from_names_that_differ_on_purpose() {
        let slips = "solve/sovle solve/slove solve/solv solve/solvr output/ouput tgv/tvg init/int stage_1/stage1 \
                     stage1/stgae1 measurement/mesurment n_specie/n_species étape/etape sweep_x/swep_x";
        let others = "stage1/stage2 step/step2 a/b fft/ifft fwd/bwd rhs/lhs pack/unpack encode/decode sweep_x/sweep_y \
                      fftx/ffty stageA/stageB swap_xy/swap_yx input/output forward/backward compress/decompress";
        for (pairs, expected) in [(slips, true), (others, false)] {
            for (one, other) in pairs.split_whitespace().filter_map(|pair| pair.split_once('/')) {
                assert_eq!([is_slip(one, other), is_slip(other, one)], [expected; 2], "{one} and {other}");
            }
        }
    }
}
