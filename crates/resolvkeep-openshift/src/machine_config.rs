//! A MachineConfig, which the cluster's operator rolls out to the nodes of one role.

use serde_json::{Value, json};
use yaml_rust2::{Yaml, YamlEmitter};

use crate::ignition::Config;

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
    pub fn to_yaml(&self) -> String {
        let Self(resource) = self;
        let mut text = String::new();
        let mut emitter = YamlEmitter::new(&mut text);
        emitter.multiline_strings(true);
        // Into a string, which cannot fail.
        let _ = emitter.dump(&yaml(resource));
        text.lines()
            .map(|line| format!("{}\n", line.trim_end()))
            .collect()
    }
}

fn yaml(value: &Value) -> Yaml {
    match value {
        Value::Null => Yaml::Null,
        Value::Bool(boolean) => Yaml::Boolean(*boolean),
        Value::Number(number) => Yaml::from_str(&number.to_string()),
        Value::String(text) => Yaml::String(text.clone()),
        Value::Array(items) => Yaml::Array(items.iter().map(yaml).collect()),
        Value::Object(members) => {
            let member = |(key, value): (&String, _)| (Yaml::String(key.clone()), yaml(value));
            Yaml::Hash(members.iter().map(member).collect())
        }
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
        assert_eq!(read(resource.to_yaml()), read(resource.to_json()));
    }
}
