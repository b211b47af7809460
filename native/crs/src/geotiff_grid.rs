//! Turns a GeoTIFF of horizontal offsets, as `projsync` fetches them, into NTv2.
//!
//! PROJ reads GeoTIFF only through the system's libtiff, which a node may lack. It knows a grid's
//! format by its first bytes, and so takes NTv2 under the same name.

use std::error::Error;
use std::io::{Read, Seek};

use gridwright_geometry::rect::Rect;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SECONDS_PER_DEGREE: f64 = 3600.0;
const GDAL_METADATA: Tag = Tag::Unknown(42112);

/// A field of a header: a name and a value, of eight bytes each.
fn write_field(out: &mut Vec<u8>, name: &str, value: &[u8]) {
    out.extend(format!("{name:8}").bytes());
    out.extend(value.iter().copied().chain(std::iter::repeat(0)).take(8));
}

/// The values of the items with this name in GDAL's metadata, in the order of their bands.
fn items<'a>(metadata: &'a str, name: &str) -> Vec<&'a str> {
    let value = |item: &'a str| item.split(['>', '<']).nth(1);
    metadata.split(&format!("name=\"{name}\"")).skip(1).filter_map(value).collect()
}

/// Whether its offsets of longitude count eastwards, if it says.
fn check_kind(metadata: &str) -> Result<Option<bool>> {
    let starts_with = |name: &str, usual: [&str; 2]| {
        items(metadata, name).into_iter().zip(usual).all(|(own, usual)| own == usual)
    };
    let is_plain = starts_with("DESCRIPTION", ["latitude_offset", "longitude_offset"])
        && starts_with("UNITTYPE", ["arc-second"; 2])
        && starts_with("SCALE", ["1"; 2])
        && starts_with("OFFSET", ["0"; 2])
        && items(metadata, "interpolation_method").iter().all(|it| *it == "bilinear");
    match is_plain {
        true => Ok(items(metadata, "positive_value").first().map(|it| *it != "west")),
        false => Err("of GeoTIFF grids, only plain horizontal offsets can be read".into()),
    }
}

/// The box of its nodes in degrees, and the steps between them.
fn placement(image: &mut Decoder<impl Read + Seek>) -> Result<(Rect, [f64; 2])> {
    /// The key of the raster's type, and its value if the nodes are the pixels' corners.
    const PIXEL_IS_POINT: [u16; 4] = [1025, 0, 1, 2];
    let (columns, rows) = image.dimensions()?;
    let scale = image.get_tag_f64_vec(Tag::ModelPixelScaleTag)?;
    let tie = image.get_tag_f64_vec(Tag::ModelTiepointTag)?;
    let (&[x_step, y_step, ..], &[column, row, _, x, y, ..]) = (&scale[..], &tie[..]) else {
        return Err("it does not say where it lies".into());
    };
    let keys = image.get_tag_u16_vec(Tag::GeoKeyDirectoryTag)?;
    let inset = if keys.chunks(4).any(|it| it == PIXEL_IS_POINT) { 0.0 } else { 0.5 };
    let (west, north) = (x + (inset - column) * x_step, y - (inset - row) * y_step);
    let [width, height] = [columns, rows].map(|it| f64::from(it) - 1.0);
    Ok((Rect::new(west, north - height * y_step, west + width * x_step, north), [x_step, y_step]))
}

pub(crate) fn as_ntv2(file: impl Read + Seek) -> Result<Vec<u8>> {
    const MOST_BYTES: usize = 1 << 30;
    const FIELDS: u32 = 11;
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MOST_BYTES;
    let mut image = Decoder::new(file)?.with_limits(limits);
    let (mut areas, mut body, mut is_eastwards) = (Vec::<Rect>::new(), Vec::new(), true);
    loop {
        let metadata = image.find_tag(GDAL_METADATA)?.map(|it| it.into_string()).transpose()?;
        is_eastwards = check_kind(&metadata.unwrap_or_default())?.unwrap_or(is_eastwards);
        let is_overview =
            image.find_tag_unsigned::<u32>(Tag::NewSubfileType)?.is_some_and(|it| it & 1 == 1);
        if !is_overview {
            let (area, steps) = placement(&mut image)?;
            // A later grid refines the last one that holds it.
            let parent =
                areas.iter().rposition(|it| it.widened(steps.map(|it| it / 2.0)).holds(&area));
            let name = |number: Option<usize>| number.map_or("NONE".into(), |it| it.to_string());
            for (field, text) in [
                ("SUB_NAME", name(Some(areas.len()))),
                ("PARENT", name(parent)),
                ("CREATED", name(None)),
                ("UPDATED", name(None)),
            ] {
                write_field(&mut body, field, format!("{text:8}").as_bytes());
            }
            // NTv2 counts longitudes westwards.
            let edges = [area.y1, area.y2, -area.x2, -area.x1, steps[1], steps[0]];
            for (field, degrees) in
                ["S_LAT", "N_LAT", "E_LONG", "W_LONG", "LAT_INC", "LONG_INC"].into_iter().zip(edges)
            {
                write_field(&mut body, field, &(degrees * SECONDS_PER_DEGREE).to_le_bytes());
            }
            write_nodes(&mut image, is_eastwards, &mut body)?;
            areas.push(area);
        }
        if !image.more_images() {
            break;
        }
        image.next_image()?;
    }
    let mut header = Vec::new();
    for (field, count) in
        [("NUM_OREC", FIELDS), ("NUM_SREC", FIELDS), ("NUM_FILE", areas.len() as u32)]
    {
        write_field(&mut header, field, &count.to_le_bytes());
    }
    write_field(&mut header, "GS_TYPE", b"SECONDS ");
    // PROJ reads none of the other fields.
    header.resize(16 * FIELDS as usize, 0);
    Ok([header, body].concat())
}

/// NTv2 starts in the south-east, and so has them in the reverse order.
fn write_nodes(
    image: &mut Decoder<impl Read + Seek>,
    is_eastwards: bool,
    out: &mut Vec<u8>,
) -> Result<()> {
    const SEPARATE_PLANES: u16 = 2;
    let ((columns, rows), mut read) = (image.dimensions()?, DecodingResult::F32(Vec::new()));
    let has_planes = image.find_tag_unsigned(Tag::PlanarConfiguration)? == Some(SEPARATE_PLANES);
    image.read_image_to_buffer(&mut read)?;
    let count = (columns as usize * rows as usize).max(1);
    let values = match read {
        DecodingResult::F32(values) if values.len() >= 2 * count => values,
        _ => return Err("it lacks two bands of 32-bit floats".into()),
    };
    write_field(out, "GS_COUNT", &(count as u32).to_le_bytes());
    let (node_step, band_step) = if has_planes { (1, count) } else { (values.len() / count, 1) };
    for at in (0..count).rev().map(|node| node * node_step) {
        let west = if is_eastwards { -values[at + band_step] } else { values[at + band_step] };
        out.extend_from_slice([values[at], west, 0.0, 0.0].map(f32::to_le_bytes).as_flattened());
    }
    Ok(())
}
