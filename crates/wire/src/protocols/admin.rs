//! The protocols of `rmadmin`. They declare no method, so a server answers each call by name.

ironwool_hadoop_rpc::protocol! {
    /// Changes to queues, nodes and ACLs, on the ResourceManager's admin port.
    pub protocol("org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB", version = 1) {
        client AdminClient;
        service AdminService;
    }
}

ironwool_hadoop_rpc::protocol! {
    /// Failover between ResourceManagers, on the same port.
    pub protocol("org.apache.hadoop.ha.HAServiceProtocol", version = 1) {
        client AvailabilityClient;
        service AvailabilityService;
    }
}
