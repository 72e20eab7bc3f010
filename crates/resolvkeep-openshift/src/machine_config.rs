//! A MachineConfig, which the cluster's operator rolls out to the nodes of one role.

use serde_json::{Value, json};

use crate::{Problem, ignition::Config};

/// The resource, ready for `oc apply`.
pub struct MachineConfig(Value);

impl MachineConfig {
    /// `role` names a pool of nodes, such as `worker`.
    pub fn new(role: &str, config: Config) -> Self {
        Self(json!({
            "apiVersion": "machineconfiguration.openshift.io/v1",
            "kind": "MachineConfig",
            "metadata": {
                "name": format!("99-{role}-resolvkeep"),
                "labels": { "machineconfiguration.openshift.io/role": role },
            },
            "spec": { "config": config.into_json() },
        }))
    }

    /// Indented, with a final line feed.
    pub fn to_json(&self) -> String {
        let Self(resource) = self;
        format!("{resource:#}\n")
    }

    /// Units keep their lines, so that a reviewer can read them.
    pub fn to_yaml(&self) -> Result<String, Problem> {
        let Self(resource) = self;
        let options = serde_saphyr::ser_options! {
            folded_wrap_chars: usize::MAX,
            compact_list_indent: false,
        };
        let yaml = serde_saphyr::to_string_with_options(resource, options)
            .map_err(|_| Problem::new("cannot write the MachineConfig as YAML"))?;
        // With this marker, the outputs for several roles can be joined into one file.
        Ok(format!("---\n{yaml}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ignition::Contents;

    #[test]
    fn both_forms_say_the_same() {
        let mut config = Config::default();
        config.put_file("/a", 0o644, &Contents::Plain(b"a = 1\n"));
        config.put_unit("a.service", "# a: 'b'\n\n[Service]\nA=b \\\n  c\n", true);
        let resource = MachineConfig::new("worker", config);
        let read = |text: String| crate::yaml::documents(&text).unwrap();
        assert_eq!(read(resource.to_yaml().unwrap()), read(resource.to_json()));
    }
}
