use std::time::Duration;

use ironwool_model::*;

use super::rig::*;

const DAY: Duration = Duration::from_secs(86_400);

#[test]
fn a_new_key_signs_only_after_every_live_node_must_have_it() {
    let mut rig = Rig::new(&[]);
    let old = rig.register("a").container_key.unwrap();
    rig.wait(DAY);
    let mut beat = rig.next_beat("a");
    beat.container_key = Some(old.clone());
    let new = rig.call(|cluster| cluster.heartbeat(beat)).orders.container_key.clone().unwrap();
    assert!(new.id != old.id && new.secret != old.secret);

    let signing_key = |rig: &mut Rig| {
        let attempt = rig.unmanaged();
        rig.send(attempt, asking(0)).unwrap().warrant.container_key.clone()
    };
    rig.wait(EXPIRY);
    assert_eq!(signing_key(&mut rig), old);
    rig.wait(EXPIRY / 2);
    assert_eq!(signing_key(&mut rig), new);
}

#[test]
fn a_master_token_ends_with_its_attempt_unless_that_ended_in_order() {
    let mut rig = Rig::new(&["a"]);
    let [killed, finished] = [(); 2].map(|()| rig.submit(|submission| submission.unmanaged = true));
    let view = rig.call(|cluster| cluster.application_view(&alice(), killed)).unwrap();
    let key_id = view.master_key.unwrap().id;
    let is_good = |rig: &mut Rig, attempt, key_id| {
        rig.call(|cluster| cluster.master_key(&MasterTokenIdentifier { attempt, key_id })).is_ok()
    };
    assert!(is_good(&mut rig, killed.attempt(1), key_id));
    assert!(!is_good(&mut rig, killed.attempt(1), key_id + 100));
    assert!(!is_good(&mut rig, killed.attempt(2), key_id));

    rig.call(|cluster| cluster.kill(&alice(), "here", killed, None)).unwrap();
    assert!(!is_good(&mut rig, killed.attempt(1), key_id));
    rig.register_master(finished.attempt(1)).unwrap();
    rig.call(|cluster| cluster.finish_master(finished.attempt(1), MasterFarewell::default()))
        .unwrap();
    assert!(is_good(&mut rig, finished.attempt(1), key_id));
}

#[test]
fn a_delegation_token_lives_while_it_is_renewed_and_no_longer_than_its_maximum() {
    let mut rig = Rig::new(&[]);
    let mut issue = || {
        rig.call(|c| c.issue_delegation_token("alice".into(), String::new(), "yarn".into()))
            .unwrap()
    };
    let ((renewed, key), (neglected, _)) = (issue(), issue());
    for _ in 0..13 {
        rig.wait(DAY / 2);
        rig.call(|cluster| cluster.renew_delegation_token("yarn", renewed.clone())).unwrap();
        rig.call(|c| c.issue_delegation_token("bob".into(), String::new(), String::new())).unwrap();
    }
    assert_eq!(rig.call(|cluster| cluster.delegation_key(&renewed)), Ok(key));
    assert!(rig.call(|cluster| cluster.delegation_key(&neglected)).is_err());
    let altered = DelegationTokenIdentifier { owner: "root".into(), ..renewed.clone() };
    assert!(rig.call(|cluster| cluster.delegation_key(&altered)).is_err());
    rig.wait(DAY / 2 + SECOND);
    assert!(rig.call(|cluster| cluster.renew_delegation_token("yarn", renewed)).is_err());
}

#[test]
fn the_key_of_clients_tokens_is_one_attempts_own_and_shown_only_to_who_may_view() {
    let administrators = Some(Acl::parse("root"));
    let mut secure = crate::Config { client_tokens: true, administrators, ..config() };
    secure.queues.administer_acl = Acl::parse(" ");
    let mut rig = Rig::with(secure.clone(), &["a"]);
    let id = rig.submit(|_| {});
    let key_for = |rig: &mut Rig, user: &str| {
        rig.call(|cluster| cluster.application_view(&User::named(user), id)).unwrap().client_key
    };
    assert_eq!(key_for(&mut rig, "alice"), None);
    let master = rig.run_master();
    let (client, first) = key_for(&mut rig, "alice").unwrap();
    assert_eq!(client, "alice");
    assert_eq!(key_for(&mut rig, "bob"), None);

    rig.restart(secure);
    rig.register("a");
    assert_eq!(rig.register_master(id.attempt(1)).unwrap().welcome.client_key, Some(first.clone()));
    rig.exit(&master, ExitStatus(1));
    assert_eq!(key_for(&mut rig, "alice"), None);
    rig.run_master();
    assert_ne!(key_for(&mut rig, "alice").unwrap().1, first);
    rig.call(|cluster| cluster.kill(&alice(), "here", id, None)).unwrap();
    assert_eq!(key_for(&mut rig, "alice"), None);
}

#[test]
fn one_user_cannot_take_all_delegation_tokens() {
    let mut rig = Rig::new(&[]);
    rig.call(|cluster| {
        let mut issue = |owner: &str| {
            cluster.issue_delegation_token(owner.to_owned(), String::new(), String::new())
        };
        let (first, _) = issue("mallory").unwrap();
        assert_eq!(std::iter::from_fn(|| issue("mallory").ok()).count(), 99_999);
        assert!(issue("alice").is_ok());
        cluster.cancel_delegation_token("mallory", &first).unwrap();
        assert!(cluster.issue_delegation_token(first.owner, String::new(), String::new()).is_ok());
    });
}
