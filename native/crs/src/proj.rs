//! The calls into PROJ.
//!
//! A context and all that is made in it must stay on one thread at a time. Each handle keeps its
//! context alive through an `Rc`, so none is `Send` alone.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::rc::Rc;

use gridwright_geometry::rect::Rect;
use proj_sys::*;
use serde_json::Value;

use crate::grid_files::directories;
use crate::proj_files::FILE_CALLS;

// A node may have an older C++ library than the build had, and loading one slows every start.
#[cfg(target_os = "linux")]
#[link(name = "stdc++", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

pub(crate) struct Context {
    raw: *mut PJ_CONTEXT,
    /// What PROJ last logged, which is all that it tells of a failure.
    problem: RefCell<String>,
}

/// # Safety
///
/// `text` is null, or ends in a zero.
unsafe fn string_at(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.unwrap_or_default().to_string_lossy().into()
}

unsafe extern "C" fn note_problem(problem: *mut c_void, _: c_int, text: *const c_char) {
    // SAFETY: `problem` is the field of a context that outlives its calls, and PROJ gives a C string.
    unsafe { (*problem.cast::<RefCell<String>>()).replace(string_at(text)) };
}

fn c_string(text: &str) -> Result<CString, String> {
    CString::new(text).map_err(|_| "it holds a zero byte".into())
}

impl Context {
    /// It has the database that is built in, no network, and no files but the user's grids.
    pub fn new() -> Result<Rc<Self>, String> {
        // SAFETY: it takes nothing.
        let raw = unsafe { proj_context_create() };
        (!raw.is_null()).then_some(()).ok_or("PROJ could not start")?;
        let context = Rc::new(Self { raw, problem: RefCell::default() });
        let paths = directories().iter().map(|it| c_string(it)).collect::<Result<Vec<_>, _>>()?;
        let paths = Vec::from_iter(paths.iter().map(|it| it.as_ptr()));
        // SAFETY: the context is live, `problem` stays where it is in its `Rc`, and PROJ copies the rest.
        unsafe {
            proj_log_func(raw, (&raw const context.problem).cast_mut().cast(), Some(note_problem));
            proj_log_level(raw, PJ_LOG_LEVEL_PJ_LOG_ERROR);
            proj_context_set_fileapi(raw, &FILE_CALLS, null_mut());
            proj_context_set_search_paths(raw, paths.len() as c_int, paths.as_ptr());
            proj_context_set_enable_network(raw, 0);
        }
        Ok(context)
    }

    fn failure(&self) -> String {
        let problem = self.problem.take();
        let cause = problem.strip_prefix("proj_").and_then(|it| it.split_once(": "));
        match cause.map_or(&*problem, |it| it.1) {
            "" => "PROJ gives no reason".into(),
            cause => cause.replace(char::is_control, " "),
        }
    }

    fn own(self: &Rc<Self>, raw: *mut PJ) -> Result<Object, String> {
        if raw.is_null() { Err(self.failure()) } else { Ok(Object { raw, context: self.clone() }) }
    }

    pub fn crs(self: &Rc<Self>, text: &str) -> Result<Object, String> {
        let text = c_string(text)?;
        // SAFETY: both are live.
        self.own(unsafe { proj_create(self.raw, text.as_ptr()) })?.only_crs()
    }

    pub fn crs_of_wkt(self: &Rc<Self>, text: &str) -> Result<Object, String> {
        let (text, options) = (c_string(text)?, [c"STRICT=NO".as_ptr(), null()]);
        // SAFETY: the options end in null, and the two lists of remarks are optional.
        let raw = unsafe {
            proj_create_from_wkt(self.raw, text.as_ptr(), options.as_ptr(), null_mut(), null_mut())
        };
        self.own(raw)?.only_crs()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: everything that was made in it held an `Rc`, and so has gone.
        unsafe { proj_context_destroy(self.raw) };
    }
}

/// A CRS, or an operation between two.
pub(crate) struct Object {
    raw: *mut PJ,
    context: Rc<Context>,
}

impl Object {
    pub fn context(&self) -> &Rc<Context> {
        &self.context
    }

    fn only_crs(self) -> Result<Self, String> {
        // SAFETY: it is live.
        (unsafe { proj_is_crs(self.raw) } != 0).then_some(self).ok_or("it is no CRS".into())
    }

    pub fn name(&self) -> String {
        // SAFETY: the name lives as long as the object.
        unsafe { string_at(proj_get_name(self.raw)) }
    }

    pub fn to_json(&self) -> Result<Value, String> {
        // SAFETY: the text lives until the next such call on the object.
        let text = unsafe { string_at(proj_as_projjson(self.context.raw, self.raw, null())) };
        serde_json::from_str(&text).map_err(|_| self.context.failure())
    }

    /// The same CRS, with the longitude or the easting first.
    pub fn with_x_first(&self) -> Result<Self, String> {
        // SAFETY: both are live.
        self.context.own(unsafe { proj_normalize_for_visualization(self.context.raw, self.raw) })
    }

    pub fn without_height(&self) -> Result<Self, String> {
        // SAFETY: both are live, and the new name is optional.
        self.context.own(unsafe { proj_crs_demote_to_2D(self.context.raw, null(), self.raw) })
    }

    /// It ignores the order of longitude and latitude, but not that of a projection's axes.
    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        let criterion = PJ_COMPARISON_CRITERION_PJ_COMP_EQUIVALENT_EXCEPT_AXIS_ORDER_GEOGCRS;
        // SAFETY: all three are live.
        unsafe {
            proj_is_equivalent_to_with_ctx(self.context.raw, self.raw, other.raw, criterion) != 0
        }
    }

    /// The registered systems that are like it, each with a confidence in percent.
    pub fn matches(&self) -> Vec<(Self, i32)> {
        let mut confidences = null_mut();
        // SAFETY: PROJ gives a confidence for each member of the list, and frees null too.
        unsafe {
            let raw = proj_identify(self.context.raw, self.raw, null(), null(), &mut confidences);
            let members = List { raw, context: self.context.clone() }.members();
            let rated = |(at, member): (usize, Option<Self>)| Some((member?, *confidences.add(at)));
            let matches = members.into_iter().enumerate().filter_map(rated).collect();
            proj_int_list_destroy(confidences);
            matches
        }
    }

    /// In degrees. Its x1 is more than its x2 if it crosses 180.
    pub fn area_of_use(&self) -> Option<Rect> {
        /// PROJ's edge for an area that has only a name.
        const UNKNOWN: f64 = -1000.0;
        let mut area = Rect::point(UNKNOWN, UNKNOWN);
        let Rect { x1, y1, x2, y2 } = &mut area;
        // SAFETY: the four are live, and the name is optional.
        unsafe { proj_get_area_of_use(self.context.raw, self.raw, x1, y1, x2, y2, null_mut()) };
        (area.x1 != UNKNOWN).then_some(area)
    }

    /// Those from this CRS to another whose grids are at hand, the best first.
    pub fn operations_to(&self, target: &Self) -> Result<List, String> {
        let context = self.context.raw;
        // SAFETY: every call takes a null factory for an error, and the list does not need it.
        let raw = unsafe {
            let factory = proj_create_operation_factory_context(context, null());
            proj_operation_factory_context_set_spatial_criterion(
                context,
                factory,
                PROJ_SPATIAL_CRITERION_PROJ_SPATIAL_CRITERION_PARTIAL_INTERSECTION,
            );
            proj_operation_factory_context_set_grid_availability_use(
                context,
                factory,
                PROJ_GRID_AVAILABILITY_USE_PROJ_GRID_AVAILABILITY_DISCARD_OPERATION_IF_MISSING_GRID,
            );
            let raw = proj_create_operations(context, self.raw, target.raw, factory);
            proj_operation_factory_context_destroy(factory);
            raw
        };
        if raw.is_null() {
            Err(self.context.failure())
        } else {
            Ok(List { raw, context: self.context.clone() })
        }
    }

    /// That of an operation, in metres.
    pub fn accuracy(&self) -> Option<f64> {
        // SAFETY: both are live.
        Some(unsafe { proj_coordoperation_get_accuracy(self.context.raw, self.raw) })
            .filter(|it| *it >= 0.0)
    }

    /// Whether the operation ignores a difference of datums.
    pub fn is_ballpark(&self) -> bool {
        // SAFETY: both are live.
        unsafe { proj_coordoperation_has_ballpark_transformation(self.context.raw, self.raw) != 0 }
    }

    pub fn can_run(&self) -> bool {
        // SAFETY: both are live.
        unsafe { proj_coordoperation_is_instantiable(self.context.raw, self.raw) != 0 }
    }

    /// The three axes in the source's own order, and the epoch. `None` if the operation fails.
    #[inline]
    pub fn apply(&self, v: [f64; 4]) -> Option<[f64; 4]> {
        // SAFETY: it is live, and every member of the union is four doubles at most.
        let moved = unsafe { proj_trans(self.raw, PJ_DIRECTION_PJ_FWD, PJ_COORD { v }).v };
        if moved[..3].iter().all(|it| it.is_finite()) {
            return Some(moved);
        }
        // SAFETY: it is live.
        unsafe { proj_errno_reset(self.raw) };
        None
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: nothing else owns it, and its context is still there.
        unsafe { proj_destroy(self.raw) };
    }
}

pub(crate) struct List {
    /// PROJ takes null for an empty list.
    raw: *mut PJ_OBJ_LIST,
    context: Rc<Context>,
}

impl List {
    pub fn members(&self) -> Vec<Option<Object>> {
        // SAFETY: it is live or null, and each place is below the count.
        unsafe {
            let member = |at| self.context.own(proj_list_get(self.context.raw, self.raw, at)).ok();
            (0..proj_list_get_count(self.raw)).map(member).collect()
        }
    }

    /// The place of the most accurate operation whose area has the coordinate.
    #[inline]
    pub fn best_for(&self, v: [f64; 4]) -> Option<usize> {
        // SAFETY: both are live.
        let at = unsafe {
            proj_get_suggested_operation(
                self.context.raw,
                self.raw,
                PJ_DIRECTION_PJ_FWD,
                PJ_COORD { v },
            )
        };
        at.try_into().ok()
    }
}

impl Drop for List {
    fn drop(&mut self) {
        // SAFETY: nothing else owns it, and its context is still there.
        unsafe { proj_list_destroy(self.raw) };
    }
}

/// A context with all that was made in it, which may therefore move between threads as one.
pub(crate) struct Sealed<T>(T);

// SAFETY: `new` gives the context only to a plain function, which can keep it nowhere but in the value.
unsafe impl<T> Send for Sealed<T> {}

impl<T> Sealed<T> {
    pub fn new<A>(
        make: fn(&Rc<Context>, A) -> Result<T, String>,
        argument: A,
    ) -> Result<Self, String>
    where
        A: Send,
    {
        make(&Context::new()?, argument).map(Self)
    }

    /// No handle may be cloned out of it.
    #[inline]
    pub fn get(&self) -> &T {
        &self.0
    }
}
