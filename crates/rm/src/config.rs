//! From the site's settings to the core's.

use ironwool_access::Gate;
use ironwool_rm_core::{Config, DelegationRules, KeyRules};
use ironwool_settings::{Address, RmSettings};

pub(crate) fn core_config(settings: &RmSettings, gate: &Gate, web: &Address) -> Config {
    Config {
        scheduling: settings.scheduling.clone(),
        queues: settings.queues.clone(),
        placement: settings.placement.clone(),
        resource_profiles: settings.resource_profiles.clone(),
        web_url: format!("{}://{web}", settings.http.scheme()),
        administrators: gate.overseers(),
        lists_only_viewable: settings.access.lists_only_viewable,
        membership: settings.membership.clone(),
        node_sizes: settings.node_sizes.clone(),
        node_expiry: settings.node_expiry,
        node_wait: settings.node_wait,
        master_expiry: settings.master_expiry,
        grant_expiry: settings.grant_expiry,
        max_wait: settings.max_wait,
        default_max_attempts: settings.default_max_attempts,
        global_max_attempts: settings.global_max_attempts,
        master_blacklist_threshold: settings.master_blacklist_threshold,
        max_completed_applications: settings.max_completed_applications,
        log_status_timeout: settings.log_status_timeout,
        has_archive: settings.recovery.is_some(),
        max_priority: settings.max_application_priority,
        max_tags: settings.max_tags,
        max_tag_length: settings.max_tag_length,
        lowercase_tags: settings.lowercase_tags,
        diagnostics_limit_bytes: settings.diagnostics_limit_chars,
        auto_update_containers: settings.auto_update_containers,
        keys: KeyRules {
            container: settings.container_key_roll_interval,
            node: settings.nm_key_roll_interval,
            master: settings.amrm_key_roll_interval,
        },
        delegation: DelegationRules {
            key_roll_interval: settings.delegation.key_roll_interval,
            renew_interval: settings.delegation.renew_interval,
            max_lifetime: settings.delegation.max_lifetime,
        },
        renewal: crate::renewer::rules(settings),
        client_tokens: settings.security.kerberos,
        history: crate::timeline::scope(&settings.renewer),
    }
}
