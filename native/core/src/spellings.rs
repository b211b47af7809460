//! SpatialHadoop's way to write a command line.

/// Turns `shape:point`, `-overwrite` and their like into our options. The command comes first.
pub fn respell(args: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut args: Vec<String> = args.into_iter().collect();
    if let Some(command) = args.first_mut().filter(|command| *command == "rangequery") {
        *command = "query".into();
    }
    let is_query = args.first().is_some_and(|command| command == "query");
    for arg in args.iter_mut().take_while(|arg| *arg != "--") {
        if arg == "-overwrite" {
            arg.insert(0, '-');
        } else if let Some((key, value)) = arg.split_once(':') {
            let option = match key {
                "rect" | "mbr" if is_query => "rect",
                "rect" => "mbr",
                "blocksize" => "block-size",
                "column" => "geometry",
                "shape" | "sindex" | "mbr" | "separator" => key,
                _ => continue,
            };
            *arg = format!("--{option}={value}");
        }
    }
    args
}
