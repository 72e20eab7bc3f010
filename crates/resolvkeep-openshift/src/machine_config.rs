//! MachineConfigs, each of which the cluster's operator rolls out to the nodes of one pool.

use std::str::FromStr;

use serde_json::{Value, json};

use crate::{Problem, ignition::Config};

/// Kubernetes' limit for the value of a label.
const LONGEST_POOL: usize = 63;

/// The name of a pool of nodes, such as `worker`. It goes into a resource's name and into a label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool(String);

impl FromStr for Pool {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self, Problem> {
        let is_label = |label: &str| {
            let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
            !label.is_empty() && label.trim_matches('-') == label && label.bytes().all(is_allowed)
        };
        if name.len() > LONGEST_POOL || !name.split('.').all(is_label) {
            return Err(Problem(format!(
                "expected the name of one pool, as `oc get machineconfigpools` lists it: at most \
                 {LONGEST_POOL} lower-case letters and digits, with - or . between them"
            )));
        }
        Ok(Self(name.into()))
    }
}

/// The resources, ready for `oc apply`.
pub struct MachineConfigs(Vec<Value>);

impl MachineConfigs {
    /// One for each pool, however often it is named.
    pub fn new(pools: &[Pool], config: Config) -> Self {
        let config = config.into_json();
        let mut resources = Vec::new();
        for Pool(pool) in pools {
            let resource = json!({
                "apiVersion": "machineconfiguration.openshift.io/v1",
                "kind": "MachineConfig",
                "metadata": {
                    "name": format!("99-{pool}-resolvkeep"),
                    "labels": { "machineconfiguration.openshift.io/role": pool },
                },
                "spec": { "config": config },
            });
            if !resources.contains(&resource) {
                resources.push(resource);
            }
        }
        Self(resources)
    }

    /// Indented, with a final line feed. Several resources make a `List`.
    pub fn to_json(&self) -> String {
        match self.0.as_slice() {
            [resource] => format!("{resource:#}\n"),
            resources => {
                let list = json!({ "apiVersion": "v1", "kind": "List", "items": resources });
                format!("{list:#}\n")
            }
        }
    }

    /// A document for each. Units keep their lines, so that a reviewer can read them.
    pub fn to_yaml(&self) -> Result<String, Problem> {
        let mut documents = String::new();
        for resource in &self.0 {
            let options = serde_saphyr::ser_options! {
                folded_wrap_chars: usize::MAX,
                compact_list_indent: false,
            };
            documents += "---\n";
            documents += &serde_saphyr::to_string_with_options(resource, options)
                .map_err(|_| Problem::new("cannot write the MachineConfig as YAML"))?;
        }
        Ok(documents)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ignition::Contents;

    fn resources_for(pools: &[&str]) -> MachineConfigs {
        let mut config = Config::default();
        config.put_file("/a", 0o644, &Contents::Plain(b"a = 1\n"));
        config.put_unit("a.service", "# a: 'b'\n\n[Service]\nA=b \\\n  c\n", true);
        let pools: Vec<_> = pools.iter().map(|name| name.parse().unwrap()).collect();
        MachineConfigs::new(&pools, config)
    }

    fn read(text: String) -> Vec<Value> {
        crate::yaml::documents(&text).unwrap()
    }

    #[test]
    fn both_forms_say_the_same() {
        let one = resources_for(&["worker"]);
        assert_eq!(read(one.to_yaml().unwrap()), read(one.to_json()));

        let two = resources_for(&["infra", "arbiter", "infra"]);
        let documents = read(two.to_yaml().unwrap());
        let names = documents.iter().map(|each| &each["metadata"]["name"]);
        assert!(names.eq(["99-infra-resolvkeep", "99-arbiter-resolvkeep"].iter()));
        assert_eq!(read(two.to_json())[0]["items"], json!(documents));
    }

    #[test]
    fn a_pool_that_looks_like_another_type_stays_text() {
        for name in ["1", "1.5", "1e3", "0x1f", "010", "true", "no", "y", "null"] {
            let yaml = resources_for(&[name]).to_yaml().unwrap();
            assert!(yaml.contains(&format!("/role: \"{name}\"\n")), "{yaml}");
        }
    }

    #[test]
    fn a_name_that_the_cluster_would_refuse_is_refused() {
        for name in ["worker-cnf", "gpu.large", "0", &"a".repeat(63)] {
            assert!(name.parse::<Pool>().is_ok(), "{name}");
        }
        let too_long = "a".repeat(64);
        for name in [
            "", "Infra", "a,b", "a_b", "-a", "a-", "a..b", "a\n", &too_long,
        ] {
            assert!(name.parse::<Pool>().is_err(), "{name}");
        }
    }
}
