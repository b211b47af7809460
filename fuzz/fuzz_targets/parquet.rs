#![no_main]

// The `parquet` crate panics on some damaged files. The engine catches that and names the file, so here
// only a panic that escapes counts, and not every one as by default.
libfuzzer_sys::fuzz_target!(
    init: std::panic::set_hook(Box::new(|panic| {
        if panic.location().is_none_or(|place| !place.file().contains("/registry/")) {
            eprintln!("{panic}");
            std::process::abort();
        }
    })),
    |data: &[u8]| gridwright_core::fuzzing::parquet(data)
);
