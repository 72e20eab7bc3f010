use resolvkeep_openshift::ignition::Config;

#[test]
fn broken_json_is_told_its_fault_and_place_and_is_never_quoted() {
    for (json, fault) in [
        (r#"{"a": "SECRET",}"#, "trailing comma at line 1 column 16"),
        ("{\n// SECRET\n}", "key must be a string at line 2 column 1"),
        (r#"{"a": SECRET}"#, "expected value at line 1 column 7"),
        (r#"{"a": "\SECRET"}"#, "invalid escape at line 1 column 9"),
        (r#"{"a": "SECRET"#, "ends too early, at line 1 column 13"),
    ] {
        let problem = Config::parse(json.as_bytes()).err().unwrap().to_string();
        assert!(
            problem.ends_with(fault) && !problem.contains("SECRET"),
            "{problem}"
        );
    }
}
