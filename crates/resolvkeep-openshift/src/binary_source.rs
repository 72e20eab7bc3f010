//! Where a cluster node fetches the binary, and what vouches for it.

use std::str::FromStr;

use crate::{Problem, ignition::check_url};

/// curl's config file, through which the node passes the URL, takes no longer line in RHEL 8.
const LONGEST_URL: usize = 4000;
/// The limit of podman and of registries.
const LONGEST_IMAGE_NAME: usize = 255;

/// The two ways for a node to get the binary.
pub enum Source {
    /// A download.
    Url {
        /// Where the binary is served.
        url: Url,
        /// What it must hash to, in hex.
        sha512: String,
    },
    /// A pull, which podman checks against the digest.
    Image(Image),
}

impl Source {
    /// What the node asks for. It is one line, and may hold a credential.
    pub fn location(&self) -> String {
        match self {
            Self::Url { url, .. } => url.0.clone(),
            Self::Image(Image { name, digest }) => format!("{name}@sha256:{digest}"),
        }
    }

    /// One line for the journal. Any part of a URL but its server may be a secret.
    pub fn public_name(&self) -> String {
        let Self::Url { url: Url(url), .. } = self else {
            return self.location();
        };
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let server = authority.rsplit('@').next().unwrap_or_default();
        format!("{scheme}://{server}")
    }

    /// In hex. It changes whenever the binary does.
    pub fn digest(&self) -> &str {
        match self {
            Self::Url { sha512, .. } => sha512,
            Self::Image(image) => &image.digest,
        }
    }
}

/// A URL that a node's curl can fetch.
#[derive(Clone)]
pub struct Url(String);

impl FromStr for Url {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let is_http = text.starts_with("http://") || text.starts_with("https://");
        if !is_http || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Problem::new(
                "expected an http:// or https:// URL, in ASCII and with no space",
            ));
        }
        if text.len() > LONGEST_URL {
            return Err(Problem(format!(
                "expected a URL of at most {LONGEST_URL} bytes"
            )));
        }
        check_url(text)?;
        Ok(Self(text.into()))
    }
}

/// A container image in a registry, named by its digest.
#[derive(Clone)]
pub struct Image {
    name: String,
    digest: String,
}

impl FromStr for Image {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let text = text.strip_prefix("docker://").unwrap_or(text);
        let (name, digest) = text.split_once("@sha256:").ok_or_else(|| {
            Problem::new(
                "expected REGISTRY/NAME@sha256:DIGEST, since a tag can change and proves nothing",
            )
        })?;
        let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        if digest.len() != 64 || !digest.bytes().all(is_hex) {
            return Err(Problem::new(
                "expected 64 lower-case hex digits after @sha256:",
            ));
        }
        let (registry, path) = name.split_once('/').unwrap_or_default();
        if !is_registry(registry) {
            return Err(Problem::new(
                "expected the registry's host first, as in registry.example.com/resolvkeep. \
                 Its credentials belong in the cluster's pull secret",
            ));
        }
        // The digest decides, and podman refuses a tag beside it.
        let (path, tag) = path.split_once(':').unwrap_or((path, "none"));
        let is_lower_case = !path.bytes().any(|byte| byte.is_ascii_uppercase());
        let is_path = is_lower_case && path.split('/').all(|part| is_word(part, "-._"));
        if !is_path || !is_word(tag, "-._") || name.len() > LONGEST_IMAGE_NAME {
            return Err(Problem(format!(
                "expected an image's name: at most {LONGEST_IMAGE_NAME} lower-case letters and \
                 digits, with - . _ or / between them"
            )));
        }
        Ok(Self {
            name: format!("{registry}/{path}"),
            digest: digest.into(),
        })
    }
}

/// Without a dot or a port, podman takes a name for part of the path, and guesses the registry.
fn is_registry(text: &str) -> bool {
    match text.split_once(':') {
        Some((host, port)) => {
            is_word(host, "-.") && is_word(port, "") && port.parse::<u16>().is_ok()
        }
        None => is_word(text, "-.") && (text.contains('.') || text == "localhost"),
    }
}

/// Letters and digits, with any of `marks` between them.
fn is_word(text: &str, marks: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_alphanumeric();
    let is_allowed = |character| is_plain(character) || marks.contains(character);
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.chars().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_server_of_a_url_is_public() {
        for (url, public) in [
            ("http://a.test", "http://a.test"),
            ("https://u:p@ss@a.test:8443/token/b", "https://a.test:8443"),
            ("http://[2001:db8::1]?key=a@b", "http://[2001:db8::1]"),
            ("http://a.test#a@b/c", "http://a.test"),
        ] {
            let source = Source::Url {
                url: url.parse().unwrap(),
                sha512: String::new(),
            };
            assert_eq!(source.public_name(), public);
            assert_eq!(source.location(), url);
        }
    }

    #[test]
    fn a_url_that_the_node_could_not_fetch_is_refused() {
        for (url, words) in [
            ("s3://bucket/a", "http:// or https://"),
            ("file:///a", "http:// or https://"),
            ("http://a.test/a\nb", "no space"),
            ("http://a.test/a b", "no space"),
            ("http:///a", "with a host"),
            ("http://a.test/%n", "two hex digits"),
            (&format!("http://a.test/{}", "a".repeat(4000)), "at most"),
        ] {
            let problem = url.parse::<Url>().err().unwrap().to_string();
            assert!(problem.contains(words), "{url}: {problem}");
        }
    }

    #[test]
    fn an_image_is_named_by_its_registry_and_digest() {
        let digest = format!("@sha256:{}", "0f".repeat(32));
        let parse = |text: &str| text.replace("@D", &digest).parse::<Image>();
        for (text, name) in [
            ("a.test/b/c-d_e@D", "a.test/b/c-d_e"),
            ("docker://mirror:5000/b:V1.2@D", "mirror:5000/b"),
            ("localhost/b@D", "localhost/b"),
        ] {
            let location = Source::Image(parse(text).unwrap()).location();
            assert_eq!(location, format!("{name}{digest}"));
        }
        for (text, words) in [
            ("a.test/b:latest", "a tag can change"),
            ("a.test/b@sha256:0f", "64 lower-case"),
            ("a.test/b@D\n", "64 lower-case"),
            ("resolvkeep@D", "host first"),
            ("team/resolvkeep@D", "host first"),
            ("-a.test/b@D", "host first"),
            ("user:password@a.test/b@D", "pull secret"),
            ("https://a.test/b@D", "host first"),
            ("oci-archive:/b@D", "host first"),
            ("a.test/B@D", "image's name"),
            ("a.test/$(b)@D", "image's name"),
            ("a.test/b:%n@D", "image's name"),
            ("a.test/@D", "image's name"),
        ] {
            let problem = parse(text).err().unwrap().to_string();
            assert!(problem.contains(words), "{text}: {problem}");
        }
    }
}
