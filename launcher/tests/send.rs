//! A caller may spawn the crate's futures on any runtime. Rustdoc does not show whether a future is
//! `Send`, so the API check cannot, and this file does by compiling.

#![expect(dead_code, reason = "the functions only have to compile")]

use std::path::Path;

use do_something_launcher::api::Api;
use do_something_launcher::download::{Download, Meter};
use do_something_launcher::install::Method;
use do_something_launcher::lease::{self, Grant};
use do_something_launcher::models::hub::{Listing, Reference};
use do_something_launcher::plan::{Plan, Spec};
use do_something_launcher::preflight::{self, Findings};
use do_something_launcher::protocol::{Need, Report};
use do_something_launcher::server::Server;
use do_something_launcher::{router, supervisor};
use serde_json::Value;

fn assert_send(_: impl Future + Send) {}

fn supervising_is_send(server: &mut Server) {
    assert_send(supervisor::run_detached());
    assert_send(supervisor::run_foreground(Spec::default()));
    assert_send(Plan::new(Spec::default()));
    assert_send(server.ready());
}

fn leasing_is_send(grant: &mut Grant) {
    assert_send(lease::acquire(&Need::default(), &drop));
    assert_send(lease::status());
    assert_send(lease::stop(false));
    assert_send(grant.beat());
    assert_send(grant.news());
    assert_send(grant.done(Report::default()));
}

fn querying_is_send(api: &Api, findings: &mut Findings) {
    assert_send(api.count(&Value::Null));
    assert_send(preflight::inspect(api));
    assert_send(findings.inspect_child(api, ""));
    assert_send(router::load(api, "", &drop));
    assert_send(router::unload(api, ""));
}

fn downloading_is_send(
    download: &Download,
    reference: &Reference,
    listing: &Listing,
    method: &Method,
) {
    assert_send(download.save(Path::new(""), &mut Meter::new(0, &drop)));
    assert_send(reference.list());
    assert_send(listing.download(&drop));
    assert_send(method.install(&drop));
}
