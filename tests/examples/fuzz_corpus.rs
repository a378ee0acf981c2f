//! Writes sound inputs for the fuzz targets to start from, under `fuzz/corpus`.

use std::{fs, io};

fn main() -> io::Result<()> {
    for (name, _, seeds) in muster_tests::fuzzing::TARGETS {
        let directory = format!("fuzz/corpus/{name}");
        fs::create_dir_all(&directory)?;
        seeds()
            .iter()
            .enumerate()
            .try_for_each(|(number, seed)| fs::write(format!("{directory}/seed-{number}"), seed))?;
    }
    Ok(())
}
