//! What auxiliary services are told.

use ironwool_model::*;

use crate::bench::*;

#[test]
fn services_hear_of_a_container_before_it_runs_and_of_the_applications_end_last() {
    let mut bench = Bench::with(|config| config.aux_services = vec!["shuffle".to_owned()]);
    let service_data = [("shuffle".to_owned(), Secret::default())].into();
    bench.start(1, LaunchContext { service_data, ..command("job") });
    assert_eq!(bench.effects(), ["data for shuffle", "announce 1", "run 1"]);
    assert_eq!(bench.finish_application(0).effects(), ["stop 1"]);
    let mut heard = bench.die(1).effects();
    heard.retain(|effect| effect.starts_with("announce"));
    assert_eq!(heard, ["announce end of 1", "announce end of app 0"]);
}
