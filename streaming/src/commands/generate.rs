//! Data as skewed as people are: a tenth is uniform, the rest lies in clusters of very unequal size.

use std::f64::consts::TAU;
use std::io::Write;

use fastrand::Rng;
use gridwright_core::frontend::KIB;

use crate::console;

const CLUSTERS: usize = 200;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shape {
    Point,
    Rect,
    /// Polygons
    Wkt,
}

/// Print skewed test data
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gridwright generate wkt 100000 > polygons.txt")]
pub struct Args {
    #[arg(ignore_case = true)]
    shape: Shape,
    /// How many records
    count: u64,
    /// The same seed gives the same records
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

#[derive(Clone, Copy)]
struct Cluster {
    x: f64,
    y: f64,
    spread: f64,
}

struct Generator {
    random: Rng,
    /// Each cluster, as often as its weight.
    clusters: Vec<Cluster>,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut generator = Self { random: Rng::with_seed(seed), clusters: Vec::new() };
        for rank in 1..=CLUSTERS {
            let (x, y) = (generator.between(-160.0, 160.0), generator.between(-55.0, 65.0));
            let cluster = Cluster { x, y, spread: generator.between(0.1, 4.0) };
            generator.clusters.extend(std::iter::repeat_n(cluster, 2 * CLUSTERS / rank));
        }
        generator
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.random.f64()
    }

    fn exponential(&mut self, mean: f64) -> f64 {
        -mean * (1.0 - self.random.f64()).ln()
    }

    fn place(&mut self) -> (f64, f64) {
        if self.random.f64() < 0.1 {
            return (self.between(-179.0, 179.0), self.between(-85.0, 85.0));
        }
        let Cluster { x, y, spread } = self.clusters[self.random.usize(..self.clusters.len())];
        let (distance, angle) = (spread * self.exponential(2.0).sqrt(), self.between(0.0, TAU));
        (x + distance * angle.cos(), y + distance * angle.sin())
    }

    fn write(&mut self, shape: Shape, text: &mut Vec<u8>) -> std::io::Result<()> {
        let (x, y) = self.place();
        match shape {
            Shape::Point => writeln!(text, "{x:.7},{y:.7}"),
            Shape::Rect => {
                let [width, height] = [(); 2].map(|()| 1e-4 + self.exponential(0.05));
                writeln!(text, "{x:.7},{y:.7},{:.7},{:.7}", x + width, y + height)
            }
            Shape::Wkt => {
                let (corners, size) = (
                    4 + self.exponential(14.0).min(2000.0) as usize,
                    1e-3 + self.exponential(0.02),
                );
                let corner = |at: usize| {
                    let (angle, reach) =
                        (TAU * at as f64 / corners as f64, size * self.between(0.5, 1.0));
                    format!("{:.7} {:.7}", x + reach * angle.cos(), y + reach * angle.sin())
                };
                let ring: Vec<String> = (0..corners).map(corner).collect();
                writeln!(text, "POLYGON (({}, {}))", ring.join(", "), ring[0])
            }
        }
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (mut generator, mut text) = (Generator::new(args.seed), Vec::new());
    for _ in 0..args.count {
        generator.write(args.shape, &mut text)?;
        if text.len() >= 64 * KIB {
            console::print(&text)?;
            text.clear();
        }
    }
    Ok(console::print(text)?)
}
