//! What earlier releases stored still opens, whole. `tests/data/release-*` holds what they wrote.
//!
//! If a test here fails, users would lose something in an update. Mend the code, never the fixture.

mod approvals;
mod config;
mod picks;
mod release_0_2;
mod release_0_3;
mod session;

use std::fs;
use std::path::Path;

use crate::prelude::*;

/// The text of one of release 0.1's fixtures.
fn fixture(scratch: &Scratch, name: impl AsRef<Path>) -> String {
    filled_in(scratch, &data_path("release-0.1").join(name))
}

/// A file's text, with the scratch folders in place of the placeholders.
fn filled_in(scratch: &Scratch, path: &Path) -> String {
    fs::read_to_string(path)
        .unwrap()
        .replace("{{PROJECT}}", &scratch.project.with_slashes())
        .replace(
            "{{HOME}}/data/do-something",
            &scratch.data_folder().with_slashes(),
        )
        .replace("{{HOME}}", &scratch.home.with_slashes())
}

/// Copies a folder of fixtures, with the placeholders filled in.
fn install_folder(scratch: &Scratch, folder: &Path, destination: &Path) {
    for entry in fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        let destination = destination.join(entry.file_name());
        if entry.path().is_dir() {
            install_folder(scratch, &entry.path(), &destination);
        } else {
            scratch.write(destination, filled_in(scratch, &entry.path()));
        }
    }
}

/// A scripted model that offers the ids `alpha`, which is the default, and `beta`.
fn model_with_two_ids() -> Model {
    let model = Model::new([]);
    model.set_route(
        "/v1/models",
        json!({"data": [{"id": "alpha"}, {"id": "beta"}]}),
    );
    model
}

/// A scratch home with the config under which the session and the picks were stored.
fn with_recorded_profiles(model: &Model) -> Scratch {
    let scratch = Scratch::new();
    let config = fixture(&scratch, "config/profiles.toml").replace("{{MODEL_URL}}", &model.url);
    scratch.with_config(&config)
}
