use Protection::{Authentication, Integrity, Privacy};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const ALL: &[Protection] = &ALL_PROTECTIONS;

fn token() -> Token {
    Token { identifier: b"who".to_vec(), password: b"secret".to_vec(), ..Token::default() }
}

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

fn answer(challenge: &Challenge, wanted: Protection) -> (Vec<u8>, ExpectedProof) {
    respond(&token(), "/default".into(), &challenge.to_bytes(ALL), &[wanted]).unwrap()
}

#[test]
fn proofs_are_those_of_the_example_in_rfc_2831() {
    let exchange = Exchange {
        user: "chris".into(),
        realm: "elwood.innosoft.com".into(),
        nonce: "OA6MG9tEQGm2hh".into(),
        client_nonce: "OA6MHXh6VqTrRk".into(),
        uri: "imap/elwood.innosoft.com".into(),
        authorization_id: None,
        protection: Authentication,
        peers_piece_bytes: PIECE_BYTES,
    };
    assert_eq!(exchange.client_proof("secret"), "d388dad90d4bbd760a152321f2143af7");
    assert_eq!(exchange.server_proof("secret"), "ea40f60335c427b5527b84dbabcdfffd");
}

#[test]
fn a_response_is_no_good_for_another_challenge() {
    let (response, _) = answer(&Challenge::new().unwrap(), Authentication);
    let refusal = Challenge::new().unwrap().read_response(&response, ALL).err().unwrap();
    assert!(refusal.problem.contains("another challenge"), "{refusal}");
}

#[test]
fn the_client_accepts_only_the_proof_of_a_server_that_knows_the_password() {
    let accepts = |proof: fn(&Claim) -> Vec<u8>| {
        let challenge = Challenge::new().unwrap();
        let (response, expected) = answer(&challenge, Authentication);
        expected.check(&proof(&challenge.read_response(&response, ALL).unwrap())).is_ok()
    };
    assert!(accepts(|claim| claim.check(b"secret").unwrap().0));
    assert!(!accepts(|claim| format!("rspauth={}", claim.exchange.server_proof("guess")).into()));
    assert!(!accepts(|_| Vec::new()));
}

#[test]
fn the_server_holds_a_client_to_its_own_list_and_to_its_cipher() {
    let refusal = |response: &[u8]| {
        Challenge::new().unwrap().read_response(response, &[Privacy]).err().unwrap().problem
    };
    assert!(refusal(b"qop=auth-int").contains("server has privacy, and the client integrity"));
    assert!(refusal(b"nc=1").contains("and the client authentication"));
    assert!(refusal(b"qop=auth-conf,cipher=rc4-40").contains("none that is known"));
}

#[test]
fn the_protection_cannot_be_lowered_on_the_way() {
    let challenge = Challenge::new().unwrap();
    let response = String::from_utf8(answer(&challenge, Integrity).0).unwrap();
    let lowered = response.replace("qop=auth-int", "qop=auth");
    assert!(challenge.read_response(lowered.as_bytes(), ALL).unwrap().check(b"secret").is_err());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_message_panics_neither_side_nor_passes_with_a_wrong_password(
        changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..4),
        protection in prop::sample::select(ALL),
    ) {
        let challenge = Challenge { nonce: "n".into() };
        let (mut response, expected) = answer(&challenge, protection);
        for (place, byte) in changes {
            *place.get_mut(&mut response) = byte;
        }
        let _ = respond(&token(), String::new(), &response, ALL);
        prop_assert!(expected.check(&response).is_err());
        let claim = challenge.read_response(&response, ALL);
        prop_assert!(claim.and_then(|claim| claim.check(b"other")).is_err());
    }
}
