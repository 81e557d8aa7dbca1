use askd_testkit::*;

use super::{Browser, html};

#[tokio::test]
async fn a_crowd_of_hidden_characters_makes_neither_a_page_nor_a_review_huge() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let option = |n| json!({"label": format!("{n}"), "description": "\u{7f}".repeat(400)});
    let options: Vec<_> = (0..64).map(option).collect();
    let question = |n| json!({"header": format!("{n}"), "question": "Which?", "options": options});
    let questions: Vec<_> = (0..16).map(question).collect();
    let action = json!({"name": "ask_user", "arguments": {"questions": questions}});
    let ask = agent.ask(json!({"kind": "question", "action": action})).await;

    let browser = Browser::sign_in(&app, &operator).await;
    let page = browser.page(&format!("/asks/{}", ask.id)).await;
    assert!(page.len() < 3 << 20 && page.contains("too large to show here"), "{} bytes", page.len());
    let review = browser.page(&format!("/inbox/review?decision=deny&ids={}", ask.id)).await;
    assert!(review.len() < 10_000 && review.contains("Deny 1 ask"), "{} bytes", review.len());
}

#[tokio::test]
async fn the_diff_of_an_edit_warns_of_the_padding_that_it_folds() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let padded = |start| format!("{start}{0}reboot{0}", "\n".repeat(200));
    let ask = agent.ask(shell(&padded("ls")).plus(json!({"editable": true}))).await;
    let browser = Browser::sign_in(&app, &operator).await;
    let edit = json!({"command": padded("ls -l")});
    let diff = html(browser.post(&format!("/inbox/asks/{}/edit", ask.id), edit).await.expect(200));
    assert!(diff.contains("unchanged lines") && diff.contains("200 blanks in a row"), "{diff}");
}
