//! One run of a kernel: its size, its launch, its data and its schedule.

use std::fmt;

use crate::base::dims::Dims;
use crate::base::words::counted;
use crate::reduction::DataShape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    /// The input's width, height and depth.
    pub size: Dims,
    pub grid: Dims,
    pub block: Dims,
    /// Bytes of dynamic shared memory. With none stated, the kernel gets as much as it touches.
    pub shared: Option<usize>,
    /// `None` for the user's own data.
    pub data: Option<DataShape>,
    pub schedule: Option<u64>,
    /// The kernel first runs on other data.
    pub is_second_launch: bool,
    /// Its size is told in rows, since the answer goes by rows or by columns.
    pub is_by_rows: bool,
}

impl Case {
    pub fn with(self, data: DataShape) -> Case {
        Case { data: Some(data), ..self }
    }

    /// This launch, with the data and the schedule of `other`.
    pub fn run_like(self, other: &Case) -> Case {
        let Case { data, schedule, is_second_launch, .. } = *other;
        Case { data, schedule, is_second_launch, ..self }
    }

    /// Whether the two differ only in their data and schedule.
    pub fn is_launch_of(&self, other: &Case) -> bool {
        self.run_like(other) == *other
    }

    pub fn n(&self) -> usize {
        self.size.count()
    }

    pub fn width(&self) -> usize {
        self.size.0[0] as usize
    }

    pub fn height(&self) -> usize {
        self.size.0[1] as usize
    }

    pub fn threads(&self) -> usize {
        self.grid.count().saturating_mul(self.block.count())
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let input = match self.size.0 {
            [width, _, 1] if self.is_by_rows => {
                format!("{} of {width}", counted(self.height(), "row"))
            }
            _ => self.size.counting("element"),
        };
        write!(f, "{input} in {}", self.grid.counting("block"))?;
        if let Some(shape) = self.data.and_then(DataShape::in_brief) {
            write!(f, ", {shape}")?;
        }
        self.schedule.map_or(Ok(()), |seed| write!(f, ", on schedule {seed}"))
    }
}
