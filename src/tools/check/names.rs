//! What people's names for things usually mean. A name only says what to try first.
//!
//! Each list has its words apart by spaces, and a `*` at either end of one stands for any letters.

use crate::reduction::Op;
use crate::reduction::launch::Statistic;

// Sizes.
pub const LENGTH: &str = "n len* size* sz count cnt num* *elem* nel* total end *items *points";
pub const WIDTH: &str = "width w *cols col *columns nx x";
pub const HEIGHT: &str = "height h *rows row ny y";
pub const DEPTH: &str = "depth d nz z";
/// The two sizes of a batch of vectors, as in `N` rows of `C` channels.
pub const OUTER: &str = "m n b bs bt batch* *tokens outer* vector*";
pub const INNER: &str =
    "c k d v h *dim dim* hidden* element* *features *classes vocab* inner* emb* channel*";
/// From one row to the next, and from one element to another.
pub const PITCH: &str = "stride* ld lda ldb ldc ldx ldy pitch*";
pub const DISTANCE: &str = "per stride step s gap half* dist* shift pow* level";
pub const SMALL_SIZE: &str = "radius window* mask* filter* kernel ksize pad padding halo channel*";

// Other numbers.
pub const COUNTER: &str = "current seed iter iteration";
pub const OFFSET: &str = "offset start begin";
pub const INCREMENT: &str = "inc incx incy";
pub const IDENTITY: &str = "identity ident neutral init initial*";
pub const SCALE: &str = "scale* alpha factor multiplier temp*";
/// Unlike `histogramCount`, such a name cannot be counting whole histograms.
pub const BINS: &str = "*bins *buckets bin";
pub const EPSILON: &str = "eps*";
pub const DIMENSIONS: &str = "d dim* features";
pub const COMPONENTS: &str = "k m *mixtures *components *clusters gaussians";

// Arrays.
pub const INPUT: &str = "in inp input* idata src logits";
pub const OUTPUT: &str = "out* result* y dst";
pub const BOOKKEEPING: &str = "counter *lock mutex ticket* flag* scratch temp tmp work*";
pub const INDICES: &str = "*idx ind*";
pub const GAIN: &str = "gamma* weight* w g gain* scale*";
pub const BIAS: &str = "beta* bias* b shift*";
pub const ROW_STATISTIC: &str = "mean* rstd* var* inv* resid*";
pub const MEAN: &str = "mean* mu mus avg* average";
pub const SPREAD: &str = "var* m2* *cov* sigma2";
pub const WEIGHTS: &str = "weight* w pi prior*";
pub const COUNTS: &str = "count*";
pub const END: &str = "end last";

// Kernels, constants and the parameters of templates.
pub const REDUCTION: &str = "*reduc*";
/// Relatives of a softmax or a layer norm, which would otherwise pass for one.
pub const RELATIVE: &str = "log logsoftmax backward* bwd back grad* rms*";
const NO_BLOCK: &str =
    "blocks nblocks numblocks grid* elem* item* vals values warp* bin* work max* log* y z";
pub const WARP: &str = "warp*";
pub const TILE_HEIGHT: &str = "rows y height";
pub const FUNCTOR: &str = "op* f fn func* reduc* comb* binary*";
pub const INDEX_TYPE: &str = "i index* idx size* offset* count*";
pub const PER_THREAD: &str = "item* unroll* per vec* coars* ilp vt";

const STATISTICS: [(&str, Statistic); 6] = [
    ("count* n", Statistic::Count),
    (MEAN, Statistic::Mean),
    ("var*", Statistic::Variance),
    ("m", Statistic::M2),
    ("*sq *squares*", Statistic::Squares),
    ("sum*", Statistic::Sum),
];

/// A name split at underscores, capitals and digits: `numBins2` is `num`, `bins` and `2`.
pub struct Words(Vec<String>);

impl Words {
    pub fn of(name: &str) -> Words {
        let letters: Vec<char> = name.chars().collect();
        let words = letters.chunk_by(|a, b| {
            (a.is_alphabetic() && b.is_lowercase())
                || (a.is_uppercase() && b.is_uppercase())
                || (a.is_numeric() && b.is_numeric())
        });
        let words = words.filter(|word| word[0].is_alphanumeric());
        Words(words.map(|word| word.iter().collect::<String>().to_lowercase()).collect())
    }

    /// Whether any word is in `list`.
    pub fn has(&self, list: &str) -> bool {
        list.split_whitespace().any(|item| {
            let stem = item.trim_matches('*');
            self.0.iter().any(|word| match (item.starts_with('*'), item.ends_with('*')) {
                (true, true) => word.contains(stem),
                (true, false) => word.ends_with(stem),
                (false, true) => word.starts_with(stem),
                (false, false) => word == stem,
            })
        })
    }

    /// The operation that a kernel or functor of this name performs, if it names just one.
    pub fn operation(&self) -> Option<Op> {
        let min = self.has("min minim* minabs absmin");
        let max = self.has("max maxim* maxabs absmax");
        let is_abs = self.has("abs* *abs");
        let is_scan = self.has("*scan prefix* cumsum cumulative");
        let of_arrays = [
            (self.has("*softmax*") || (max && self.has("soft")), Op::Softmax),
            (self.has("*layernorm* ln") || (self.has("layer") && self.has("norm*")), Op::Layernorm),
            (self.has("argmax") || (max && self.has("arg")), Op::Argmax),
            (self.has("argmin") || (min && self.has("arg")), Op::Argmin),
            (is_scan && self.has("excl* prescan"), Op::ExclusiveScan),
            (is_scan, Op::Scan),
        ];
        if let Some((_, op)) = of_arrays.into_iter().find(|&(is_named, _)| is_named) {
            return Some(op);
        }
        let others = [
            ("hist* bincount", Op::Histogram),
            ("var variance* welford", Op::Variance),
            ("*likelihood*", Op::LogLikelihood),
            ("dot* inner*", Op::InnerProduct),
            ("square* sumsq* sq", Op::SumOfSquares),
            ("sum sums add plus", Op::Sum),
        ];
        match (min, max) {
            (true, true) => None,
            (true, false) => Some(if is_abs { Op::MinAbs } else { Op::Min }),
            (false, true) => Some(if is_abs { Op::MaxAbs } else { Op::Max }),
            _ => others.into_iter().find(|(list, _)| self.has(list)).map(|(_, op)| op),
        }
    }

    /// Such as `BLOCK_SIZE`, `kThreads` or `threadsPerBlock`.
    pub fn is_block_size(&self) -> bool {
        let is_per_thread = self.has("per") && self.0.last().is_some_and(|last| last == "thread");
        let is_count = self.has("block") && self.has("num count") && !self.has("threads");
        let is_named = self.has("block blk blocksize blockdim *threads thread tpb cta nt bs");
        is_named && !(self.has(NO_BLOCK) || is_per_thread || is_count)
    }

    /// Such as `NUM_BLOCKS` or `gridSize`.
    pub fn is_grid_size(&self) -> bool {
        self.has("*blocks grid gridsize griddim") && !self.has("max* stride sm")
    }

    pub fn is_bin_count(&self) -> bool {
        self.has("*bins *buckets") || (self.has("bin hist*") && self.has("count num size"))
    }

    pub fn statistic(&self) -> Option<Statistic> {
        STATISTICS.into_iter().find(|(list, _)| self.has(list)).map(|(_, statistic)| statistic)
    }
}

#[cfg(test)]
mod tests {
    use super::{Op, Words};

    #[test]
    fn names_are_matched_by_whole_words() {
        assert_eq!(Words::of("blockReduceMaxAbs").operation(), Some(Op::MaxAbs));
        assert_eq!(Words::of("minmax").operation(), None);
        assert_eq!(Words::of("consumer").operation(), None);
        assert!(Words::of("THREADS_PER_BLOCK").is_block_size());
        assert!(!Words::of("ITEMS_PER_THREAD").is_block_size());
        assert!(Words::of("numBlocks").is_grid_size());
    }
}
