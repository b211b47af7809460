//! A picture of an index: its cells, shaded by load, over a sample of its records.

pub mod png;
pub mod svg;

use gridwright_core::frontend::sample_of;
use gridwright_core::{Index, Rect, Result};

const DOTS: usize = 12_000;
const WIDTH: f64 = 900.0;
const INK: [u8; 3] = [28, 42, 58];
const LIGHT: [u8; 3] = [255, 247, 214];
const HEAVY: [u8; 3] = [232, 104, 48];
/// Lets overlapping cells show through one another.
const CELL_OPACITY: f32 = 0.6;

/// What both formats draw, in pixels from the upper left of the map.
pub struct Scene {
    title: String,
    extent: Rect,
    width: f64,
    height: f64,
    cells: Vec<Tile>,
    /// The bytes of the heaviest cell.
    heaviest: u64,
    dots: Vec<[f64; 2]>,
}

struct Tile {
    id: u32,
    area: Rect,
    records: u64,
    bytes: u64,
}

impl Scene {
    pub fn of(index: &Index, name: &str, window: Option<Rect>) -> Result<Self> {
        let statistics = index.statistics();
        let extent = padded(window.or(statistics.extent).unwrap_or(Rect::new(0.0, 0.0, 1.0, 1.0)));
        let height = (WIDTH * half_span(extent.y1, extent.y2) / half_span(extent.x1, extent.x2))
            .clamp(240.0, WIDTH)
            .round();
        let title = format!(
            "{name}: {}, {} cells, {} records",
            statistics.sindex,
            statistics.cells,
            statistics.records.unwrap_or(statistics.stored)
        );
        let mut scene = Self {
            title,
            extent,
            width: WIDTH,
            height,
            cells: Vec::new(),
            heaviest: 1,
            dots: Vec::new(),
        };
        for files in index.files().chunk_by(|a, b| a.cell == b.cell) {
            let bounds = files.iter().fold(files[0].bounds, |all, file| all.union(&file.bounds));
            let bounds = window.map_or(bounds, |window| bounds.intersection(&window));
            if bounds.x1 > bounds.x2 || bounds.y1 > bounds.y2 {
                continue;
            }
            let ([left, top], [right, bottom]) =
                (scene.pixel([bounds.x1, bounds.y2]), scene.pixel([bounds.x2, bounds.y1]));
            let area = Rect::new(left, top, right.max(left + 1.0), bottom.max(top + 1.0));
            let (records, bytes) =
                (files.iter().map(|it| it.records).sum(), files.iter().map(|it| it.size).sum());
            scene.heaviest = scene.heaviest.max(bytes);
            scene.cells.push(Tile { id: files[0].cell, area, records, bytes });
        }
        scene.dots = sample_of(index.snapshot(), DOTS, window)?
            .into_iter()
            .map(|point| scene.pixel(point))
            .collect();
        Ok(scene)
    }

    fn pixel(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        let Rect { x1, y1, x2, y2 } = self.extent;
        [
            half_span(x1, x) / half_span(x1, x2) * self.width,
            half_span(y, y2) / half_span(y1, y2) * self.height,
        ]
    }

    fn shade(&self, bytes: u64) -> [u8; 3] {
        let load = bytes as f64 / self.heaviest as f64;
        [0, 1, 2].map(|channel| {
            (f64::from(LIGHT[channel]) * (1.0 - load) + f64::from(HEAVY[channel]) * load).round()
                as u8
        })
    }
}

/// Half of a difference cannot overflow.
fn half_span(low: f64, high: f64) -> f64 {
    high / 2.0 - low / 2.0
}

/// Leaves a border, and gives room to an extent that is a point or a line.
fn padded(extent: Rect) -> Rect {
    let pad = |low: f64, high: f64| {
        let border = if half_span(low, high) > 1e-12 * high.abs().max(1e-280) {
            half_span(low, high) / 25.0
        } else {
            (high.abs() * 1e-6).max(1.0)
        };
        ((low - border).max(f64::MIN), (high + border).min(f64::MAX))
    };
    let ((x1, x2), (y1, y2)) = (pad(extent.x1, extent.x2), pad(extent.y1, extent.y2));
    Rect::new(x1, y1, x2, y2)
}
