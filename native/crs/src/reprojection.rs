//! A change of CRS, as plain data that a plan can carry to any task.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::parallel::lock;
use gridwright_runtime::setting::Setting;
use serde::{Deserialize, Serialize};

use crate::lookup::are_equivalent;
use crate::operations::{Operations, Route};
use crate::proj::Sealed;
use crate::system::Crs;

/// The log's target for the lines that name a transformation. They belong to a run's summary.
pub const SUMMARY_LOG: &str = "gridwright::summary";

/// What the user asks of the coordinates that a run gives.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TargetCrs {
    /// `None` leaves them as they are.
    pub crs: Option<Crs>,
    pub allows_ballpark: bool,
}

/// What becomes of the edges between the vertices.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edges {
    /// They are straight in the new CRS, as GDAL and GeoPandas have it.
    Straight,
    /// They are great circles, which get vertices of their own first.
    FromGreatCircles,
    /// They keep their course, by further vertices. The new CRS must be in degrees.
    Followed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reprojection {
    pub(crate) route: Arc<Route>,
    pub(crate) allows_ballpark: bool,
    pub edges: Edges,
    /// The year that coordinates on a moving plate are of.
    pub epoch: Option<f64>,
    /// What the summary calls it; `None` if it only serves to measure.
    title: Option<String>,
    /// The operations that the summary has named.
    #[serde(skip)]
    reported: Arc<Mutex<BTreeSet<usize>>>,
}

impl PartialEq for Reprojection {
    fn eq(&self, other: &Self) -> bool {
        (&self.route, self.edges, self.epoch) == (&other.route, other.edges, other.epoch)
    }
}

/// Each split carries its route, so a code takes the place of a definition that it stands for.
fn shortest_text(crs: &Crs) -> Option<String> {
    // For a code of another authority than EPSG, PROJ would prefer Esri's shifts to EPSG's own.
    if crs.srid() == Crs::Crs84.srid() {
        return Some("EPSG:4326".into());
    }
    let (code, text) = (crs.code(), crs.text()?);
    Some(code.filter(|code| *code == text || are_equivalent(code, &text)).unwrap_or(text))
}

/// Finding the operations takes milliseconds, so they outlive the split and the thread that used them.
static IDLE: Mutex<Vec<(Arc<Route>, Sealed<Operations>)>> = Mutex::new(Vec::new());

impl Reprojection {
    /// For the input called `name`. `None` if both are the same.
    pub fn between(
        name: &str,
        from: &Crs,
        to: &Crs,
        allows_ballpark: bool,
    ) -> Result<Option<Self>> {
        if from.is_same_as(to) {
            return Ok(None);
        }
        let (Some(source), Some(target)) = (shortest_text(from), shortest_text(to)) else {
            let problem = match from.is_unknown() {
                true => message![
                    format!(
                        "its CRS is unknown, so it cannot be transformed to {to}; name it with "
                    ),
                    Setting::Crs
                ],
                false => message![format!(
                    "it is in {from}, and cannot be transformed to an unknown CRS"
                )],
            };
            return Err(Error::input(name, problem));
        };
        let reprojection = Self {
            route: Arc::new(Route { from: source, to: target }),
            allows_ballpark,
            edges: Edges::Straight,
            epoch: None,
            title: Some(format!("{from} to {to}")),
            reported: Arc::default(),
        };
        let operations = reprojection.take_operations().map_err(|cause| {
            Error::input(name, format!("it cannot be transformed from {from} to {to}: {cause}"))
        })?;
        let is_ballpark = operations.get().all.iter().flatten().all(|it| it.is_ballpark);
        reprojection.give_back(operations);
        if is_ballpark && !allows_ballpark {
            let problem = format!(
                "PROJ knows no transformation between the datums of {from} and {to}, or lacks its grid in PROJ_DATA. Pass "
            );
            let risk = " to ignore their difference, which can be hundreds of metres";
            return Err(Error::input(name, message![problem, Setting::AllowBallpark, risk]));
        }
        Ok(Some(reprojection))
    }

    /// From `from` to `degrees`, which are those of the CRS that distances are measured in.
    pub fn to_degrees(
        name: &str,
        from: &Crs,
        degrees: &Crs,
        allows_ballpark: bool,
    ) -> Result<Option<Self>> {
        let is_own = from.in_degrees().as_ref() == Some(degrees);
        let followed =
            |it: Self| Self { edges: Edges::Followed, title: it.title.filter(|_| !is_own), ..it };
        Ok(Self::between(name, from, degrees, allows_ballpark)?.map(followed))
    }

    pub(crate) fn take_operations(&self) -> Result<Sealed<Operations>, String> {
        let mut idle = lock(&IDLE);
        if let Some(at) = idle.iter().rposition(|it| it.0 == self.route) {
            return Ok(idle.remove(at).1);
        }
        drop(idle);
        Sealed::new(Operations::new, &*self.route)
    }

    pub(crate) fn give_back(&self, operations: Sealed<Operations>) {
        const MOST_IDLE: usize = 128;
        let mut idle = lock(&IDLE);
        if idle.len() == MOST_IDLE {
            idle.remove(0);
        }
        idle.push((self.route.clone(), operations));
    }

    /// Names an operation in the summary, the first time that it is used.
    #[cold]
    pub(crate) fn report(&self, operations: &Operations, at: usize) {
        if let Some((title, operation)) = self.title.as_ref().zip(operations.all[at].as_ref())
            && lock(&self.reported).insert(at)
        {
            log::info!(target: SUMMARY_LOG, "transforming {title} by {}", operation.describe());
        }
    }
}
