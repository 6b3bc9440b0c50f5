//! What release 0.1 stored still opens, whole. `tests/data/release-0.1` holds what it wrote.
//!
//! If a test here fails, users would lose something in an update. Mend the code, never the fixture.

mod approvals;
mod config;
mod picks;
mod session;

use std::fs;
use std::path::Path;

use crate::prelude::*;

/// The text of a fixture, with the scratch folders in place of the placeholders.
fn fixture(scratch: &Scratch, name: impl AsRef<Path>) -> String {
    fs::read_to_string(data_path("release-0.1").join(name))
        .unwrap()
        .replace("{{PROJECT}}", scratch.project.to_str().unwrap())
        .replace(
            "{{HOME}}/data/do-something",
            scratch.data_folder().to_str().unwrap(),
        )
        .replace("{{HOME}}", scratch.home.to_str().unwrap())
}

/// Copies a folder of fixtures, with the placeholders filled in.
fn install_folder(scratch: &Scratch, name: &Path, destination: &Path) {
    for entry in fs::read_dir(data_path("release-0.1").join(name)).unwrap() {
        let entry = entry.unwrap();
        let name = name.join(entry.file_name());
        let destination = destination.join(entry.file_name());
        if entry.path().is_dir() {
            install_folder(scratch, &name, &destination);
        } else {
            scratch.write(destination, fixture(scratch, name));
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
