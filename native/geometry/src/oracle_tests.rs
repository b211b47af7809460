//! Our predicates and distances against `geo`'s, on a lattice so small that ties are the rule.

use fastrand::Rng;
use geo::{
    BooleanOps, Distance, Euclidean, Geometry, Haversine, Intersects, LineString, MultiLineString,
    MultiPoint, MultiPolygon, Point, Polygon, Rect as GeoRect, Relate, Validation,
};
use wkt::ToWkt;

use crate::box_tree::BoxTree;
use crate::distance::Metric;
use crate::edge::Edge;
use crate::flat::GeometryList;
use crate::rect::Rect;
use crate::sphere;

fn flat(wkts: &[&str]) -> GeometryList {
    let mut list = GeometryList::default();
    for wkt in wkts {
        list.push(|list| crate::wkt::trace(wkt.as_bytes(), list).map(drop)).expect(wkt);
    }
    list
}

fn point(random: &mut Rng, size: u8) -> Point {
    Point::new(random.u8(..=size).into(), random.u8(..=size).into())
}

fn path(random: &mut Rng, size: u8, fewest: usize) -> LineString {
    (0..random.usize(fewest..fewest + 3)).map(|_| point(random, size)).collect()
}

fn polygon(random: &mut Rng, size: u8) -> Polygon {
    let all = GeoRect::new((0.0, 0.0), (size.into(), size.into())).to_polygon();
    match random.u8(..5) {
        0 => Polygon::new(all.exterior().clone(), vec![path(random, size, 3)]),
        1 => GeoRect::new(point(random, size), point(random, size)).to_polygon(),
        _ => Polygon::new(path(random, size, 3), Vec::new()),
    }
}

fn any_geometry(random: &mut Rng, size: u8) -> Geometry {
    match random.u8(..8) {
        0 => point(random, size).into(),
        1 => MultiPoint(vec![point(random, size), point(random, size)]).into(),
        2 => LineString::from(vec![point(random, size), point(random, size)]).into(),
        3 => path(random, size, 2).into(),
        4 => MultiLineString(vec![path(random, size, 2), path(random, size, 2)]).into(),
        5 => MultiPolygon(vec![polygon(random, size), polygon(random, size)]).into(),
        _ => polygon(random, size).into(),
    }
}

/// `geo` rounds the points where a line crosses itself, and is no oracle there.
fn valid_geometry(random: &mut Rng, size: u8) -> Geometry {
    let crosses_itself = |lines: Vec<geo::Line>| {
        let cross =
            |a, b| geo::line_intersection::line_intersection(a, b).is_some_and(|it| it.is_proper());
        lines.iter().any(|&a| lines.iter().any(|&b| cross(a, b)))
    };
    let is_fit = |geometry: &Geometry| {
        geometry.is_valid()
            && match geometry {
                Geometry::LineString(it) => !crosses_itself(it.lines().collect()),
                Geometry::MultiLineString(it) => {
                    !crosses_itself(it.iter().flat_map(LineString::lines).collect())
                }
                Geometry::Polygon(it) => has_area(it),
                Geometry::MultiPolygon(it) => it.iter().all(has_area),
                _ => true,
            }
    };
    std::iter::repeat_with(|| any_geometry(random, size)).find(is_fit).unwrap()
}

fn has_area(polygon: &Polygon) -> bool {
    let mut rings = polygon.interiors().iter().chain([polygon.exterior()]);
    rings.all(|ring| geo::Area::unsigned_area(&Polygon::new(ring.clone(), Vec::new())) > 0.0)
}

#[test]
fn predicates_and_distances_are_those_of_geo() {
    let (mut random, mut seen) = (Rng::with_seed(1), [0; 3]);
    for size in [2, 4, 8] {
        let geometries: Vec<Geometry> =
            (0..90).map(|_| valid_geometry(&mut random, size)).collect();
        let wkts: Vec<String> = geometries.iter().map(ToWkt::wkt_string).collect();
        let ours = flat(&wkts.iter().map(String::as_str).collect::<Vec<_>>());
        for (a, b) in (0..wkts.len()).flat_map(|a| (0..wkts.len()).map(move |b| (a, b))) {
            let (matrix, case) = (geometries[a].relate(&geometries[b]), (&wkts[a], &wkts[b]));
            let (own, other) = (ours.get(a), ours.get(b));
            assert_eq!(own.intersects(&other), matrix.is_intersects(), "{case:?}");
            assert_eq!(own.contains(&other), matrix.is_contains(), "{case:?}");
            let distance = Metric::Plane.distance(&own, &other, f64::INFINITY).unwrap();
            assert_eq!(Metric::Plane.distance(&other, &own, distance), Some(distance));
            assert!(
                (distance - Euclidean.distance(&geometries[a], &geometries[b])).abs() < 1e-12,
                "{case:?}"
            );
            seen[usize::from(matrix.is_intersects()) + usize::from(matrix.is_contains())] += 1;
        }
    }
    assert!(seen.iter().all(|&cases| cases > 500), "{seen:?}");
}

#[test]
fn long_rings_are_searched_as_short_ones_are_scanned() {
    let mut random = Rng::with_seed(2);
    let mut comb = |teeth: u16| {
        let (left, floor) = (f64::from(random.u8(..20)), f64::from(random.u8(..12)));
        let tops = (0..=teeth).map(|at| (left + f64::from(at), floor + f64::from(random.u8(1..9))));
        let ring = tops.chain([(left + f64::from(teeth), floor), (left, floor)]);
        Polygon::new(ring.collect(), Vec::new())
    };
    let combs: Vec<Polygon> = [1, 1, 1, 2, 2, 3, 45, 46, 47, 62, 63, 70, 600]
        .repeat(2)
        .into_iter()
        .map(&mut comb)
        .collect();
    let wkts: Vec<String> = combs.iter().map(ToWkt::wkt_string).collect();
    let ours = flat(&wkts.iter().map(String::as_str).collect::<Vec<_>>());
    for (a, b) in (0..combs.len()).flat_map(|a| (0..combs.len()).map(move |b| (a, b))) {
        let (own, other, matrix) = (ours.get(a), ours.get(b), combs[a].relate(&combs[b]));
        assert_eq!(
            (own.intersects(&other), own.contains(&other)),
            (matrix.is_intersects(), matrix.is_contains())
        );
        let distance = Metric::Plane.distance(&own, &other, f64::INFINITY).unwrap();
        assert!((distance - Euclidean.distance(&combs[a], &combs[b])).abs() < 1e-12);
    }
}

#[test]
fn a_collection_is_the_union_of_its_parts() {
    let mut random = Rng::with_seed(3);
    for _ in 0..600 {
        let mut square =
            || GeoRect::new(point(&mut random, 2), point(&mut random, 2) + Point::new(2.0, 2.0));
        let parts = [square(), square(), square()].map(GeoRect::to_polygon);
        let (union, inner) =
            (parts[0].union(&parts[1]).union(&parts[2]), valid_geometry(&mut random, 4));
        let collection =
            format!("GEOMETRYCOLLECTION({})", parts.each_ref().map(ToWkt::wkt_string).join(","));
        let ours = flat(&[&collection, &inner.wkt_string()]);
        if parts.iter().all(has_area) {
            let case = (&collection, inner.wkt_string());
            assert_eq!(
                ours.get(0).contains(&ours.get(1)),
                union.relate(&inner).is_contains(),
                "{case:?}"
            );
            assert_eq!(ours.get(0).intersects(&ours.get(1)), union.intersects(&inner), "{case:?}");
        }
    }
}

#[test]
fn the_last_bit_of_a_coordinate_counts() {
    let triangle = "POLYGON((0.5 0.5, 24 24, 24 0.5, 0.5 0.5))";
    let at = |y: f64| format!("POINT(12 {y:?})");
    let ours = flat(&[triangle, &at(12_f64.next_down()), &at(12.0), &at(12_f64.next_up())]);
    let relation =
        |at| (ours.get(0).intersects(&ours.get(at)), ours.get(0).contains(&ours.get(at)));
    assert_eq!([1, 2, 3].map(relation), [(true, true), (true, false), (false, false)]);
}

#[test]
fn invalid_geometries_get_answers_that_agree_with_each_other() {
    let mut random = Rng::with_seed(4);
    for _ in 0..5_000 {
        let wkts = [0, 1].map(|_| any_geometry(&mut random, 3).wkt_string());
        let ours = flat(&[&wkts[0], &wkts[1]]);
        let (a, b) = (ours.get(0), ours.get(1));
        assert_eq!(a.intersects(&b), b.intersects(&a), "{wkts:?}");
        assert!(a.intersects(&b) || !a.contains(&b), "{wkts:?}");
        assert_eq!(Metric::Plane.distance(&a, &b, 0.0).is_some(), a.intersects(&b), "{wkts:?}");
    }
}

/// Most are near the date line or a pole.
fn place(random: &mut Rng) -> (f64, f64) {
    let mut near_end = |limit: f64| {
        let inwards = limit * random.f64().powi(if random.bool() { 1 } else { 6 });
        (limit - inwards) * if random.bool() { 1.0 } else { -1.0 }
    };
    (near_end(180.0), near_end(90.0))
}

#[test]
fn on_the_sphere_a_line_is_as_near_as_its_nearest_point_and_pruning_keeps_it() {
    let mut random = Rng::with_seed(5);
    for _ in 0..1_500 {
        let (from, start) = (place(&mut random), place(&mut random));
        let (toward, length) = (place(&mut random), random.f64().powi(4));
        let along = |share: f64| {
            let share = share * length;
            Point::new(
                start.0 + (toward.0 - start.0) * share,
                start.1 + (toward.1 - start.1) * share,
            )
        };
        let line = LineString::from(vec![along(0.0), along(1.0)]).wkt_string();
        let ours = flat(&[&Point::from(from).wkt_string(), &line]);
        let (a, b) = (ours.get(0), ours.get(1));
        let distance = Metric::Sphere.distance(&a, &b, f64::INFINITY).unwrap();

        let (mut best, mut span) = (0.5, 0.5);
        let sampled = |share: f64| Haversine.distance(Point::from(from), along(share));
        for _ in 0..5 {
            let shares = (-200..=200)
                .map(|step| (best + span * f64::from(step) / 200.0_f64).clamp(0.0, 1.0));
            best = shares.map(|it| (sampled(it), it)).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1;
            span /= 100.0;
        }
        assert!(
            (distance - sampled(best)).abs() < 0.01,
            "{from:?} {line}: {distance} {}",
            sampled(best)
        );
        assert!(Metric::Sphere.gap(&a.bounds, &b.bounds) <= distance);
        for (own, other) in [(a, b), (b, a)] {
            let windows = Metric::Sphere.windows(&own.bounds, distance);
            assert!(windows.iter().any(|it| it.meets(&other.bounds)), "{from:?} {line}");
        }
    }
    let turned = flat(&[
        "POLYGON((170 0, 190 0, 190 9, 170 9, 170 0))",
        "POINT(-175 5)",
        "POINT(9 90)",
        "POINT(-77 90)",
    ]);
    for (a, b) in [(0, 1), (1, 0), (2, 3)] {
        assert_eq!(Metric::Sphere.distance(&turned.get(a), &turned.get(b), 0.0), Some(0.0));
    }
}

#[test]
fn the_short_way_to_a_small_geometry_and_the_gap_between_far_boxes_agree_with_the_search() {
    let mut random = Rng::with_seed(8);
    let mut taken = 0;
    for _ in 0..20_000 {
        let mut within = |[x, y]: [f64; 2], reach: f64| {
            [
                x + reach * (random.f64() - 0.5),
                (y + reach * (random.f64() - 0.5)).clamp(-90.0, 90.0),
            ]
        };
        let (corner, scales) = (within([0.0; 2], 179.0), within([-1.0, 1.0], 3.0));
        let size = 10_f64.powf(scales[0] - 1.0);
        let (ring, from) =
            ([(); 4].map(|()| within(corner, size)), within(corner, 10_f64.powf(scales[1])));
        let mut list = GeometryList::default();
        list.push_ring(ring);
        let (polygon, mut expected) = (list.get(0), f64::INFINITY);
        polygon.for_each_edge_near(
            |_| true,
            |edge| expected = expected.min(sphere::from_edge_to_edge(&Edge::point(from), &edge)),
        );
        if let Some(distance) = sphere::to_small(from, &polygon) {
            assert!((distance - expected).abs() < 1e-3, "{from:?} {ring:?}: {distance} {expected}");
            taken += 1;
        }
        let gap = Metric::Sphere.gap(&Rect::at(from), &polygon.bounds);
        assert!(gap <= expected && gap > expected * 0.999 - Metric::Sphere.span(&polygon.bounds));
    }
    assert!(taken > 10_000);
}

#[test]
fn the_tree_finds_what_a_scan_finds() {
    let mut random = Rng::with_seed(6);
    let mut rect = || {
        let (corner, size) = (point(&mut random, 60), point(&mut random, 3));
        Rect::new(corner.x(), corner.y(), corner.x() + size.x(), corner.y() + size.y())
    };
    for count in [0, 1, 8, 9, 64, 65, 513, 2_000] {
        let boxes: Vec<Rect> =
            (0..count).map(|at| if at == 7 { Rect::EMPTY } else { rect() }).collect();
        let tree = BoxTree::new(boxes.iter().copied());
        for window in std::iter::repeat_with(&mut rect).take(30) {
            let (mut meeting, mut near) = (Vec::new(), Vec::new());
            tree.gather(&window, &mut meeting);
            tree.offer_nearest(Metric::Plane, &window, 5.0, |at| {
                near.push(at);
                5.0
            });
            for (mut found, reach) in [(meeting, 0.0), (near, 5.0)] {
                found.sort_unstable();
                let is_near = |&at: &u32| Metric::Plane.gap(&boxes[at as usize], &window) <= reach;
                assert_eq!(found, (0..count).filter(is_near).collect::<Vec<_>>());
            }
        }
    }
}
