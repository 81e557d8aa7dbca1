use askd_testkit::*;

#[tokio::test]
async fn an_empty_list_is_one_empty_page() {
    let app = TestApp::start().await;
    assert_eq!(app.root().get("/v1/asks").await.ok(), json!({"items": [], "next_cursor": null}));
}

#[tokio::test]
async fn the_state_filter_selects_that_state() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut asks = Vec::new();
    for state in STATES {
        asks.push(agent.read(&agent.ask_in(state, &operator, shell(state)).await).await);
    }
    assert_eq!(operator.list("").await, asks);
    for (state, ask) in STATES.iter().zip(asks) {
        assert_eq!(operator.list(&format!("state={state}")).await, [ask]);
    }
}

#[tokio::test]
async fn filters_match_exactly_and_all_must_hold() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let other = app.agent("other").await;
    let mut ids = Vec::new();
    for (who, name, binding) in [
        (&agent, "shell", json!({"user": "u-7", "session": "s"})),
        (&agent, "shell", json!({"user": "u-70"})),
        (&agent, "edit", json!({"user": "u-7"})),
        (&agent, "Shell", json!({"user": ""})),
        (&other, "shell", json!({})),
        (&other, "a b", json!({"a.b=c": "x&y=é%", "a": "b=c"})),
    ] {
        ids.push(who.ask(json!({"action": {"name": name}, "binding": binding})).await.id);
    }
    for (query, expected) in [
        ("binding.user=u-7", vec![0, 2]),
        ("binding.user=u-7&binding.session=s", vec![0]),
        ("binding.user=u-7&action=edit", vec![2]),
        ("binding.user=", vec![3]),
        ("binding.user=U-7", vec![]),
        ("binding.user=u-%25", vec![]),
        ("binding.user=u-_", vec![]),
        ("binding.session=u-7", vec![]),
        ("binding.a.b%3Dc=x%26y%3D%C3%A9%25", vec![5]),
        ("binding.a%3Db=c", vec![]),
        ("action=shell", vec![0, 1, 4]),
        ("action=a+b", vec![5]),
        ("action=a%20b", vec![5]),
        ("action=sh%25", vec![]),
        ("agent=other", vec![4, 5]),
        ("agent=nobody", vec![]),
        ("agent=bot&action=shell&state=pending&limit=1", vec![0, 1]),
    ] {
        let expected: Vec<_> = expected.into_iter().map(|index| ids[index].clone()).collect();
        assert_eq!(operator.list_ids(query).await, expected, "{query}");
    }
}

#[tokio::test]
async fn pages_go_oldest_first_whatever_the_ids_and_newest_turns_them_round() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let mut ids = Vec::new();
    for _ in 0..6 {
        ids.push(agent.ask(shell("ls")).await.id);
    }
    assert_eq!(agent.list_ids("limit=4").await, ids);
    ids.reverse();
    assert_eq!(agent.list_ids("limit=4&order=newest").await, ids);

    let sizes = async |path| agent.pages(path).await.iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(sizes("/v1/asks?limit=4").await, [4, 2]);
    assert_eq!(sizes("/v1/asks?limit=3").await, [3, 3], "a full last page has no cursor");
}

#[tokio::test]
async fn a_cursor_keeps_its_place_while_the_list_changes() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut asks = Vec::new();
    for _ in 0..4 {
        asks.push(agent.ask(shell("ls")).await);
    }
    let first = operator.get("/v1/asks?state=pending&limit=2").await.ok();
    operator.deny(&asks[0]).await.ok();
    operator.deny(&asks[1]).await.ok();
    let late = agent.ask(shell("ls")).await;

    let replica = app.replica().await;
    let path = format!("/v1/asks?state=pending&cursor={}", escape(first["next_cursor"].text()));
    let rest = operator.on(&replica).get(&path).await.ok();
    assert_eq!(rest["items"], json!([asks[2].json, asks[3].json, late.json]));
}

#[tokio::test]
async fn over_a_thousand_asks_are_listed_and_streamed_once_each() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut ids: Vec<_> = agent.ask_many(1050, shell("ls")).await.into_iter().map(|ask| ask.id).collect();
    ids.sort();

    assert_eq!(operator.get("/v1/asks").await.ok()["items"].list().len(), 100);
    let pages = operator.pages("/v1/asks?limit=1000").await;
    assert_eq!(pages.iter().map(Vec::len).collect::<Vec<_>>(), [1000, 50]);
    assert!(pages.concat().is_sorted_by_key(|ask| ask["created_at"].time()));

    // Asks of one batch may share a time, and small pages end in the middle of batches.
    let mut listed = operator.list_ids("limit=37&order=newest").await;
    listed.reverse();
    assert!(listed.iter().eq(pages.concat().iter().map(|ask| ask["id"].text())));
    listed.sort();
    assert_eq!(listed, ids);

    assert!(operator.watch("").await.view.pending.keys().eq(&ids));
}

#[tokio::test]
async fn a_page_of_large_asks_stops_at_about_eight_mebibytes() {
    const MIB: usize = 1024 * 1024;
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let padding = "x".repeat(MIB);
    let mut ids = Vec::new();
    for index in 0..12 {
        let id = new_id();
        let (name, large) = (r#""name":"t""#, format!(r#"{{"text":"{padding}"}}"#));
        // Every large field counts, and not the arguments alone.
        let fields = match index % 3 {
            0 => format!(r#""action":{{{name},"arguments":{large}}}"#),
            1 => format!(r#""action":{{{name}}},"metadata":{large}"#),
            _ => format!(r#""action":{{{name}}},"detail":"{padding}""#),
        };
        ids.push(agent.ask(format!(r#"{{"id":"{id}",{fields}}}"#)).await.id);
    }
    let page = operator.get("/v1/asks").await.expect(200);
    assert!((6 * MIB..10 * MIB).contains(&page.text.len()), "a page of {} bytes", page.text.len());
    assert_eq!(operator.list_ids("").await, ids);
}
