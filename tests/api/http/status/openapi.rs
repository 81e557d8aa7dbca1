use askd_testkit::*;

async fn served() -> String {
    TestApp::start().await.anonymous().get("/openapi.yaml").await.expect(200).text
}

#[tokio::test]
async fn the_committed_document_is_the_one_that_is_served() {
    let (served, path) = (served().await, concat!(env!("CARGO_MANIFEST_DIR"), "/openapi.yaml"));
    if std::env::var("UPDATE_OPENAPI").is_ok_and(|value| value == "1") {
        std::fs::write(path, &served).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).is_ok_and(|committed| committed == served),
        "openapi.yaml is stale. Rewrite it with: UPDATE_OPENAPI=1 cargo test --test api openapi"
    );
}

#[tokio::test]
async fn the_document_names_every_error_code_and_frame() {
    let text = served().await;
    let codes = "invalid_json unknown_field invalid_field unauthenticated forbidden not_found id_conflict \
        already_decided still_pending denied expired already_consumed digest_mismatch action_edited conflict \
        method_not_allowed timeout too_large internal too_many unavailable";
    for word in codes.split(' ').chain(["text/event-stream", "reset", "resolved", "ready", "heartbeat"]) {
        assert!(text.contains(word), "{word} is not described");
    }
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(fields) => fields.values().flat_map(references).chain(value["$ref"].as_str()).collect(),
        Value::Array(items) => items.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn every_reference_resolves_and_every_guarded_operation_lists_its_401_and_503() {
    let spec: Value = yaml_serde::from_str(&served().await).unwrap();
    assert!(!references(&spec).is_empty());
    for reference in references(&spec) {
        assert!(spec.pointer(reference.trim_start_matches('#')).is_some(), "{reference} leads nowhere");
    }
    for (path, item) in spec["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/v1/"))
    {
        for responses in item.as_object().unwrap().values().filter_map(|operation| operation.get("responses"))
        {
            assert!(responses.get("401").and(responses.get("503")).is_some(), "{path}");
        }
    }
}
