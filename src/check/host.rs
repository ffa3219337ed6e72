//! `ironwool check --host`: whether this machine has what the site asks of it, for this user.

use std::net::UdpSocket;

use ironwool_launcher::{CgroupPlan, Controller};
use ironwool_model::Escaped;
use ironwool_settings::{
    Address, CgroupSettings, Error, KerberosAccount, Listener, NmSettings, Origin, RmSettings,
    Site, StatePlace,
};

use super::Report;
use super::needs::{self, Outcome};

pub(super) struct Host<'a> {
    pub(super) site: &'a Site,
    pub(super) report: &'a mut Report,
}

/// Whether the ResourceManager's address is one of this machine's.
pub(super) fn is_home_of(rm: &RmSettings) -> bool {
    let addresses = needs::addresses_of(&rm.client.advertised_host).unwrap_or_default();
    addresses.into_iter().any(|address| UdpSocket::bind((address, 0)).is_ok())
}

fn is_wide(listener: &Listener) -> bool {
    let addresses = needs::addresses_of(&listener.bind.host).unwrap_or_default();
    addresses.iter().any(|address| !address.is_loopback())
}

impl Host<'_> {
    pub(super) fn note(&mut self, fact: String) {
        self.report.facts.push(format!("ok: {}", Escaped(&fact)));
    }

    /// Files an outcome under the line that gives the key its value.
    fn file(&mut self, key: &str, outcome: Outcome) {
        let at = |message| match self.site.effective(key) {
            Ok(Some(value)) => value.error(message),
            _ => Error::new(Origin::Default, message).with_key(key),
        };
        match outcome {
            Outcome::Fine(fact) => self.note(format!("{key}: {fact}")),
            Outcome::Doubtful(why) => self.report.warnings.push(at(why)),
            Outcome::Faulty(why) => self.report.errors.push(at(why)),
        }
    }

    pub(super) fn try_for_rm(&mut self, rm: &RmSettings) {
        let id = rm.failover.as_ref().map(|it| format!(".{}", it.id)).unwrap_or_default();
        let key = |name: &str| format!("yarn.resourcemanager.{name}{id}");
        let host = &rm.client.advertised_host;
        self.file(&key("hostname"), needs::host_name(host, is_wide(&rm.client)));
        for (name, listener) in [
            ("address", &rm.client),
            ("scheduler.address", &rm.scheduler),
            ("resource-tracker.address", &rm.tracker),
            ("admin.address", &rm.admin),
            (rm.http.address_key.trim_start_matches("yarn.resourcemanager."), &rm.web),
        ] {
            self.file(&key(name), needs::port(&listener.bind));
        }
        if let Some(StatePlace::Folder(folder)) = rm.recovery.as_ref().map(|it| &it.place) {
            self.file("yarn.resourcemanager.recovery.enabled", needs::folder(folder));
        }
        self.file("ironwool.resourcemanager.staging.dir", needs::folder(&rm.staging.folder));
        self.try_keytab("yarn.resourcemanager.keytab", &rm.security.resource_manager, host);
    }

    pub(super) fn try_for_nm(&mut self, nm: &NmSettings) {
        let (rpc, host) = (&nm.rpc_listener, &nm.rpc_listener.advertised_host);
        self.file("yarn.nodemanager.hostname", needs::host_name(host, is_wide(rpc)));
        for tracker in &nm.trackers {
            let outcome = needs::host_name(&tracker.host, false);
            self.file("yarn.resourcemanager.resource-tracker.address", outcome);
        }
        self.file("yarn.nodemanager.address", needs::port(&rpc.bind));
        self.file(nm.http.address_key, needs::port(&nm.web_listener.bind));
        if let Some(shuffle) = &nm.services.shuffle {
            let address = Address { port: shuffle.port, ..rpc.bind.clone() };
            self.file("mapreduce.shuffle.port", needs::port(&address));
        }
        for (key, folders) in [
            ("yarn.nodemanager.local-dirs", &nm.local_dirs),
            ("yarn.nodemanager.log-dirs", &nm.log_dirs),
            (
                "yarn.nodemanager.recovery.dir",
                &Vec::from_iter(nm.recovery.clone().map(|it| it.folder)),
            ),
        ] {
            folders.iter().for_each(|folder| self.file(key, needs::folder(folder)));
        }
        self.try_memory(nm);
        if let Some(cgroups) = &nm.limits.cgroups {
            self.try_cgroups(nm, cgroups);
        }
        self.try_java(nm);
        // A node logs in under the machine's own name.
        self.try_keytab("yarn.nodemanager.keytab", &nm.security.node_manager, "0.0.0.0");
    }

    fn try_memory(&mut self, nm: &NmSettings) {
        let (offered, present) = (nm.capacity.memory_mb, nm.limits.machine.memory_mb);
        let fact = format!("the node offers {offered} MiB, and the machine has {present}");
        let outcome = if offered > present { Outcome::Doubtful(fact) } else { Outcome::Fine(fact) };
        self.file("yarn.nodemanager.resource.memory-mb", outcome);
    }

    fn try_cgroups(&mut self, nm: &NmSettings, wishes: &CgroupSettings) {
        let has_gpus = nm.limits.gpus.as_ref().is_some_and(|gpus| !gpus.is_empty());
        for (controller, is_wanted, demand) in [
            (Controller::Memory, wishes.holds_memory, wishes.memory_demand),
            (Controller::Cpu, true, wishes.cpu_demand),
            (Controller::Pids, nm.limits.max_processes.is_some(), wishes.pids_demand),
            (Controller::Devices, has_gpus, wishes.devices_demand),
        ] {
            let (mount, base) = (wishes.mount.clone(), wishes.base.clone());
            let plan = CgroupPlan { mount, base, ..CgroupPlan::default() };
            let lack = |why| format!("no {controller} cgroup can be had: {why}");
            let outcome = match (is_wanted.then(|| plan.prospect(controller)), demand) {
                (None, _) => continue,
                (Some(Ok(base)), _) => {
                    Outcome::Fine(format!("{controller} cgroups can be made in {}", base.display()))
                }
                (Some(Err(why)), None) => Outcome::Doubtful(lack(why)),
                (Some(Err(why)), Some(_)) => Outcome::Faulty(lack(why)),
            };
            self.file(demand.unwrap_or("ironwool.nodemanager.cgroups"), outcome);
        }
    }

    fn try_java(&mut self, nm: &NmSettings) {
        self.file("JAVA_HOME", needs::java_of_jobs());
        if let Some(jvm) = &nm.services.jvm {
            let outcome = match needs::program(&jvm.program) {
                Some(java) => Outcome::Fine(format!("Java services get {}", java.display())),
                None => Outcome::Faulty(format!("{} cannot be run", jvm.program.display())),
            };
            self.file("yarn.nodemanager.aux-services", outcome);
        }
    }

    fn try_keytab(&mut self, key: &str, account: &KerberosAccount, host: &str) {
        if let Some(principal) = &account.principal {
            self.file(key, needs::keytab(principal, host, &account.keytab));
        }
    }
}
