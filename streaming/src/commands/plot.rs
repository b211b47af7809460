use gridwright_core::frontend::{OutputFile, SyncOptions};
use gridwright_core::{Error, Index, LayoutOptions, Rect, Result, Store};

use crate::console;
use crate::plot::{Scene, png, svg};

type Draw = fn(&Scene) -> anyhow::Result<Vec<u8>>;

/// Draw an index's cells over a sample of its records
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gridwright plot airports airports.svg")]
pub struct Args {
    /// The index's directory
    index: String,
    /// An .svg file, with axes and a legend, or a .png
    picture: String,
    /// Draw only this window
    #[arg(long, value_name = "X1,Y1,X2,Y2", allow_hyphen_values = true)]
    rect: Option<Rect>,
    #[command(flatten)]
    sync: SyncOptions,
    #[command(flatten)]
    layout: LayoutOptions,
}

pub(crate) fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    write(store, args)?;
    console::say(format!("wrote {}", args.picture));
    Ok(())
}

fn scene(store: &Store, args: &Args) -> Result<Scene> {
    Scene::of(&Index::open_with(store, &args.index, &args.layout)?, &args.index, args.rect)
}

/// It writes no picture.
pub fn as_svg(store: &Store, args: &Args) -> Result<Vec<u8>> {
    Ok(svg::draw(&scene(store, args)?).into_bytes())
}

/// It also gives the picture's bytes.
pub fn write(store: &Store, args: &Args) -> Result<Vec<u8>> {
    let store = &store.limited_to(args.sync.durability());
    let (draw, is_ours): (Draw, fn(&[u8]) -> bool) = match args
        .picture
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_lowercase())
        .as_deref()
    {
        Some("svg") => (|scene| Ok(svg::draw(scene).into_bytes()), svg::is_ours),
        Some("png") => (png::draw, png::is_ours),
        _ => {
            return Err(Error::usage(format!(
                "the picture {} must end in .svg or .png",
                args.picture
            )));
        }
    };
    let picture =
        || OutputFile::replacing_own(store, &args.picture, "a picture from `plot`", is_ours);
    // No draft is kept while it draws, so Ctrl-C leaves nothing.
    picture()?;
    let drawn = draw(&scene(store, args)?).map_err(|cause| Error::input(&args.picture, cause))?;
    picture()?.write(&drawn).map(|()| drawn)
}
