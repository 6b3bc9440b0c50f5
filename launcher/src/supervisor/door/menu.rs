//! The models behind a door: which one a request means, and how they are listed.

use std::iter;
use std::path::PathBuf;
use std::sync::Arc;

use hyper::body::Bytes;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE};
use hyper::{Method, Request};
use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::models::gguf;
use crate::plan::Spec;
use crate::protocol::Door;

/// Anthropic's clients send their key in this header.
pub const OTHER_KEY_HEADER: &str = "x-api-key";
/// The last part of each route on which a model writes text.
const WRITING_ROUTES: [&str; 5] = [
    "completion",
    "completions",
    "infill",
    "messages",
    "responses",
];

pub struct Menu {
    pub key: Option<String>,
    pub default: Arc<Spec>,
    offers: Vec<(String, Arc<Spec>)>,
    /// The files of the embedding models.
    embedders: Vec<PathBuf>,
}

impl Menu {
    pub fn of(door: Door) -> Self {
        let specs = door.offers.iter().map(|it| &it.spec).chain([&door.default]);
        let embedders = specs
            .map(|spec| spec.model.clone())
            .filter(|model| gguf::read(model).is_ok_and(|header| header.shape.embeds))
            .collect();
        let offers = door.offers.into_iter();
        Self {
            key: door.key,
            default: Arc::new(door.default),
            offers: offers.map(|it| (it.name, Arc::new(it.spec))).collect(),
            embedders,
        }
    }

    /// Whether a request has the door's key, if there is one. As for llama-server, commas part several.
    pub fn lets_in(&self, request: &Request<Bytes>) -> bool {
        let Some(keys) = &self.key else { return true };
        let headers = [AUTHORIZATION.as_str(), OTHER_KEY_HEADER].into_iter();
        let mut given = headers.filter_map(|name| request.headers().get(name)?.to_str().ok());
        given.any(|it| {
            keys.split(',')
                .any(|key| key == it.trim_start_matches("Bearer "))
        })
    }

    /// The server that a request is for. One without the key goes to the default, which refuses it.
    pub fn spec_for(&self, request: &Request<Bytes>) -> Arc<Spec> {
        let name = model_named_in(request).filter(|_| self.lets_in(request));
        let named = name.and_then(|name| self.spec_called(&name));
        named.unwrap_or(&self.default).clone()
    }

    /// A profile's name comes first. `status` and `models` call a model after its file.
    fn spec_called(&self, name: &str) -> Option<&Arc<Spec>> {
        if let Some((_, spec)) = self.offers.iter().find(|(profile, _)| profile == name) {
            return Some(spec);
        }
        let offered = self.offers.iter().map(|(_, spec)| spec);
        let mut specs = iter::once(&self.default).chain(offered);
        specs.find(|spec| spec.name() == name)
    }

    /// Whether the request asks an embedding model for text. llama-server would answer with gibberish.
    pub fn asks_embedder_to_write(&self, request: &Request<Bytes>, spec: &Spec) -> bool {
        let route = request.uri().path().rsplit('/').next().unwrap_or_default();
        self.lets_in(request)
            && WRITING_ROUTES.contains(&route)
            && self.embedders.contains(&spec.model)
    }

    /// Adds the offers to the default server's list of models.
    pub fn add_to(&self, listing: &mut Value) -> Option<()> {
        let listed = listing.get_mut("data")?.as_array_mut()?;
        for (name, _) in &self.offers {
            if !listed.iter().any(|it| it["id"] == *name) {
                listed.push(json!({
                    "id": name, "object": "model", "created": 0, "owned_by": "llamacpp", "profile": true,
                }));
            }
        }
        Some(())
    }
}

pub fn asks_for_models(request: &Request<Bytes>) -> bool {
    request.method() == Method::GET && matches!(request.uri().path(), "/v1/models" | "/models")
}

/// The `model` in a request's JSON, its form or its query.
fn model_named_in(request: &Request<Bytes>) -> Option<String> {
    #[derive(Deserialize)]
    struct Named {
        model: String,
    }

    let content_type = request.headers().get(CONTENT_TYPE);
    let in_body = if content_type.is_some_and(|it| it.as_bytes().starts_with(b"multipart/")) {
        let field = Regex::new(r#"; name="model"\r\n(?:[^\r]+\r\n)*\r\n([^\r]*)\r\n"#).ok()?;
        let found = field.captures(request.body());
        found.map(|it| String::from_utf8_lossy(&it[1]).into_owned())
    } else {
        serde_json::from_slice(request.body())
            .ok()
            .map(|it: Named| it.model)
    };
    in_body.or_else(|| {
        let mut query = url::form_urlencoded::parse(request.uri().query()?.as_bytes());
        Some(query.find(|(key, _)| key == "model")?.1.into_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Offer;

    fn routed(target: &str, header: (&str, &str), body: &'static str) -> String {
        let spec = |model: &str| Spec {
            model: model.into(),
            ..Spec::default()
        };
        let menu = Menu::of(Door {
            key: Some("one,two".into()),
            default: spec("default"),
            offers: vec![Offer {
                name: "my b".into(),
                spec: spec("b"),
            }],
            ..Door::default()
        });
        let request = Request::post(target).header("x-api-key", "two");
        let mut request = request.body(Bytes::from(body)).unwrap();
        let name: hyper::header::HeaderName = header.0.parse().unwrap();
        request
            .headers_mut()
            .insert(name, header.1.parse().unwrap());
        menu.spec_for(&request).name().to_owned()
    }

    const JSON: (&str, &str) = ("content-type", "application/json");

    #[test]
    fn a_model_is_named_in_json_a_form_or_the_query() {
        assert_eq!(
            routed("/infill", JSON, r#"{"n": [], "model": "my b"}"#),
            "b"
        );
        assert_eq!(routed("/props?model=my+b", JSON, ""), "b");
        let form = "--x\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\nmy b\r\n--x--\r\n";
        assert_eq!(
            routed(
                "/audio",
                ("content-type", "multipart/form-data; boundary=x"),
                form
            ),
            "b"
        );
    }

    #[test]
    fn a_model_is_also_known_by_its_files_name() {
        assert_eq!(routed("/", JSON, r#"{"model": "b"}"#), "b");
    }

    #[test]
    fn any_other_name_means_the_default() {
        for body in [r#"{"model": "gpt-5"}"#, r#"{"model": 1}"#, "not JSON"] {
            assert_eq!(routed("/", JSON, body), "default");
        }
    }

    #[test]
    fn a_wrong_key_chooses_no_model() {
        assert_eq!(
            routed("/", ("x-api-key", "three"), r#"{"model": "my b"}"#),
            "default"
        );
    }
}
