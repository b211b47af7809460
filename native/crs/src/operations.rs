//! PROJ's ways from one CRS to another, and the choice among them for each vertex.
//!
//! PROJ's own `proj_trans` would choose too, but it takes a ballpark without saying so.

use std::cell::OnceCell;
use std::rc::Rc;

use gridwright_geometry::flat::GeometryList;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::sphere::DEGREES;
use gridwright_geometry::tree::{Geometry, Vertex, interpolated};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::proj::{Context, List, Object};
use crate::system::Crs;
use crate::unit::{Unit, horizontal_part};

/// Two systems as PROJ reads them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Route {
    pub from: String,
    pub to: String,
}

pub(crate) struct Operation {
    object: Object,
    pub is_ballpark: bool,
    area: Option<Rect>,
}

/// Whether an operation stays on one datum, and so is only arithmetic.
fn is_conversion(operation: &Value) -> bool {
    let steps = operation["steps"].as_array();
    steps.map_or(operation["type"] == "Conversion", |it| it.iter().all(is_conversion))
}

impl Operation {
    /// As in `"OSGB36 to WGS 84 (6)", accurate to 2 m`.
    pub fn describe(&self) -> String {
        let name = self.object.name();
        let steps =
            Vec::from_iter(name.split(" + ").filter(|it| !it.contains("axis order change")));
        let name = if steps.is_empty() { name.clone() } else { steps.join(" + ") };
        match self.object.accuracy() {
            _ if self.is_ballpark => format!("{name:?}, a ballpark of unknown accuracy"),
            _ if self.object.to_json().is_ok_and(|it| is_conversion(&it)) => {
                format!("{name:?}, with full accuracy")
            }
            Some(metres) => format!("{name:?}, with an accuracy of {} m", metres as f32),
            None => format!("{name:?}, of unknown accuracy"),
        }
    }
}

/// One end of a route.
struct End {
    crs: Object,
    has_y_first: bool,
    is_in_degrees: bool,
    area: Option<Rect>,
}

impl End {
    fn new(crs: Object) -> Result<Self, String> {
        let (own, ordered) = (crs.to_json()?, crs.with_x_first()?.to_json()?);
        let axes = |it: &Value| horizontal_part(it)["coordinate_system"]["axis"].clone();
        let is_geocentric = axes(&own)[0]["direction"] == "geocentricX";
        if is_geocentric || axes(&own).get(1).is_none() {
            return Err(format!("{:?} is not that of a map", crs.name()));
        }
        Ok(Self {
            has_y_first: axes(&own)[0] != axes(&ordered)[0],
            is_in_degrees: Crs::ProjJson(own).unit() == Some(Unit::Degree),
            area: crs.area_of_use(),
            crs,
        })
    }

    /// From x and y to its own order, or back.
    #[inline]
    fn ordered(&self, [a, b, z, t]: [f64; 4]) -> [f64; 4] {
        if self.has_y_first { [b, a, z, t] } else { [a, b, z, t] }
    }
}

fn has_height(crs: &Object) -> Result<bool, String> {
    let definition = crs.to_json()?;
    let own = definition.get("source_crs").unwrap_or(&definition);
    Ok(own.get("components").is_some() || own["coordinate_system"]["axis"].get(2).is_some())
}

/// An area, once for each range that longitudes may have.
fn turns_of(area: Rect) -> [Rect; 3] {
    let area = Rect { x2: if area.x1 > area.x2 { area.x2 + 360.0 } else { area.x2 }, ..area };
    [-360.0, 0.0, 360.0].map(|turn| area.shifted(turn))
}

/// An area that is not known is the whole globe.
fn meets(area: Option<Rect>, degrees: &Rect) -> bool {
    area.is_none_or(|area| turns_of(area).iter().any(|it| it.meets(degrees)))
}

pub(crate) struct Operations {
    list: List,
    /// `None` for one that cannot run.
    pub all: Vec<Option<Operation>>,
    source: End,
    target: End,
    /// It tells roughly where a vertex is.
    to_degrees: OnceCell<Option<Box<Self>>>,
}

impl Operations {
    pub fn new(context: &Rc<Context>, route: &Route) -> Result<Self, String> {
        Self::between(context.crs(&route.from)?, context.crs(&route.to)?)
    }

    fn between(mut source: Object, mut target: Object) -> Result<Self, String> {
        // Unless both say what heights mean, those stay as they are.
        match (has_height(&source)?, has_height(&target)?) {
            (true, false) => source = source.without_height()?,
            (false, true) => target = target.without_height()?,
            _ => {}
        }
        let (source, target) = (End::new(source)?, End::new(target)?);
        let list = source.crs.operations_to(&target.crs)?;
        let operation = |object: Object| {
            let (is_ballpark, area) = (object.is_ballpark(), object.area_of_use());
            object.can_run().then_some(Operation { object, is_ballpark, area })
        };
        let all = Vec::from_iter(list.members().into_iter().map(|it| operation(it?)));
        if all.iter().all(Option::is_none) {
            return Err("PROJ has no way, or a grid that it needs is not in PROJ_DATA".into());
        }
        Ok(Self { list, all, source, target, to_degrees: OnceCell::new() })
    }

    pub fn makes_degrees(&self) -> bool {
        self.target.is_in_degrees
    }

    pub fn takes_degrees(&self) -> bool {
        self.source.is_in_degrees
    }

    /// It takes and gives x, y, z and the epoch, and also gives the place of the operation.
    #[inline]
    pub fn apply(
        &self,
        mut vertex: [f64; 4],
        allows_ballpark: bool,
    ) -> Result<([f64; 4], usize), Malformed> {
        if self.source.is_in_degrees {
            DEGREES
                .holds(&Rect::point(vertex[0], vertex[1]))
                .then_some(())
                .ok_or(Malformed::Untransformable)?;
            vertex[1] = vertex[1].clamp(-90.0, 90.0);
        }
        let own = self.source.ordered(vertex);
        let try_at = |at: usize| {
            let operation =
                self.all.get(at)?.as_ref().filter(|it| allows_ballpark || !it.is_ballpark)?;
            Some((self.target.ordered(operation.object.apply(own)?), at))
        };
        let best = if self.all.len() == 1 { Some(0) } else { self.list.best_for(own) };
        best.and_then(try_at).map_or_else(|| self.try_others(vertex, &try_at), Ok)
    }

    /// For a vertex that the best operation cannot take, as beyond the edge of its grid.
    #[cold]
    fn try_others<T>(
        &self,
        vertex: [f64; 4],
        try_at: &dyn Fn(usize) -> Option<T>,
    ) -> Result<T, Malformed> {
        /// A shift that is made for the land is still good offshore, so many degrees away.
        const NEARBY: f64 = 2.0;
        let place = self
            .place_of([vertex[0], vertex[1]])
            .map(Rect::at)
            .ok_or(Malformed::Untransformable)?;
        let meeting = |place: Rect| {
            let all = self.all.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)));
            all.filter(move |(_, it)| meets(it.area, &place))
        };
        if let Some(moved) =
            meeting(place).chain(meeting(place.widened([NEARBY; 2]))).find_map(|it| try_at(it.0))
        {
            return Ok(moved);
        }
        let has_ballpark = |(_, it): (_, &Operation)| {
            it.is_ballpark && it.object.apply(self.source.ordered(vertex)).is_some()
        };
        if meets(self.source.area, &place)
            && meets(self.target.area, &place)
            && meeting(place).any(has_ballpark)
        {
            return Err(Malformed::Ballpark);
        }
        // Beyond a system's area no shift is defined, and PROJ too goes on with the best that there is.
        (0..self.all.len()).find_map(try_at).ok_or(Malformed::Untransformable)
    }

    fn place_of(&self, [x, y]: [f64; 2]) -> Option<[f64; 2]> {
        if self.source.is_in_degrees {
            return DEGREES.holds(&Rect::point(x, y)).then_some([x, y]);
        }
        let make = || {
            let (source, context) = (&self.source.crs, self.source.crs.context());
            Self::between(source.without_height()?, context.crs("OGC:CRS84")?)
        };
        let operations = self.to_degrees.get_or_init(|| make().ok().map(Box::new)).as_ref()?;
        let own = operations.source.ordered([x, y, 0.0, f64::INFINITY]);
        let [x, y, ..] = operations.all.iter().flatten().find_map(|it| it.object.apply(own))?;
        Some([x, y])
    }

    /// Whether it has a place on the globe, and misses the area that the target is for.
    pub fn is_beyond_target(&self, geometry: &Geometry) -> bool {
        let mut in_degrees = |from: &Vertex, to: &Vertex, share| {
            let [x, y, z, m] = interpolated(from, to, share);
            self.place_of([x, y]).map(|[x, y]| [x, y, z, m]).ok_or(Malformed::Untransformable)
        };
        /// Areas are only given to a hundredth of a degree.
        const TOLERANCE: f64 = 0.01;
        let placed = geometry.clone().following(&mut in_degrees, TOLERANCE);
        let (Some(area), Ok(placed)) = (self.target.area, placed) else { return false };
        let mut list = GeometryList::default();
        list.push_geometry(&placed);
        turns_of(area).iter().for_each(|it| list.push_box(it));
        !(1..list.len()).any(|at| list.get(0).intersects(&list.get(at)))
    }
}
