//! The address of an endpoint.

use std::fmt;

use serde::{Deserialize, Serialize};
use url::Url;

/// An endpoint's `/v1` root, however the user spelled it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct BaseUrl(String);

impl TryFrom<String> for BaseUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        let Some(url) = parse_http(text) else {
            return Err(format!(
                "`{text}` is not an HTTP address such as http://127.0.0.1:8080/v1"
            ));
        };
        if url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
            return Err(
                "the address must hold no password, `?` or `#`; give a key through `api_key_env`, or a login as `headers.Authorization = \"Basic ${LOGIN}\"`"
                    .into(),
            );
        }
        let root = url
            .as_str()
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions");
        if url.path() == "/" {
            Ok(Self(format!("{root}/v1")))
        } else {
            Ok(Self(root.to_owned()))
        }
    }
}

fn parse_http(text: &str) -> Option<Url> {
    let url = if text.contains("://") {
        Url::parse(text)
    } else {
        Url::parse(&format!("http://{text}"))
    };
    url.ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
}

impl BaseUrl {
    pub fn url(&self) -> Url {
        self.0.parse().expect("the address was checked")
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_v1_root() {
        for text in [
            "localhost:8080",
            "http://localhost:8080/",
            " http://localhost:8080/v1/ ",
            "http://localhost:8080/v1/chat/completions",
        ] {
            let url = BaseUrl::try_from(text.to_owned()).unwrap();
            assert_eq!(url.to_string(), "http://localhost:8080/v1", "{text}");
        }
    }

    #[test]
    fn an_address_that_could_hold_a_key_is_refused() {
        for text in ["http://me:secret@localhost/v1", "http://localhost/v1?key=1"] {
            let error = BaseUrl::try_from(text.to_owned()).unwrap_err();
            assert!(error.contains("api_key_env"), "{text}");
        }
    }
}
