"""A cluster with two ResourceManagers, of which one leads."""

from __future__ import annotations

from typing import Any

from cluster import HOST, RM_ADDRESSES, Cluster, Daemon, Settings, address, await_java_turn, expect, http, wait_for
from zookeeper import ZooKeeper

ZOOKEEPER_STORE = "org.apache.hadoop.yarn.server.resourcemanager.recovery.ZKRMStateStore"


class FailoverCluster(Cluster):
    """Two ResourceManagers that elect a leader and keep their state in a real ZooKeeper.

    `rm` and `web` follow the leader each time `await_leader` is called.
    """

    def __init__(self, *kinds: str, **options: Any) -> None:
        super().__init__(*kinds, **options)
        self.zookeeper = ZooKeeper(self.dir)
        self.rms: dict[str, Daemon] = {}
        self.sites["core-site.xml"]["hadoop.zk.address"] = f"127.0.0.1:{self.zookeeper.port}"
        self.sites["yarn-site.xml"] |= {
            "yarn.resourcemanager.recovery.enabled": "true",
            "yarn.resourcemanager.store.class": ZOOKEEPER_STORE,
            "yarn.resourcemanager.ha.enabled": "true",
            "yarn.resourcemanager.ha.rm-ids": "rm1,rm2",
            "yarn.resourcemanager.cluster-id": "interop",
            **dict.fromkeys(RM_ADDRESSES),
            **{f"yarn.resourcemanager.hostname.{rm}": HOST for rm in ("rm1", "rm2")},
            **{f"{key}.{rm}": address() for key in RM_ADDRESSES for rm in ("rm1", "rm2")},
        }
        self.write_conf(self.conf)

    def start_rm(self) -> None:
        if "apache" in (self.rm_kind, self.nm_kind):
            await_java_turn()
        self.zookeeper.start(self.env())
        self.start_members()
        wait_for("a leader and a standby", lambda: sorted(map(self.role, self.rms)) == ["ACTIVE", "STANDBY"], 180)
        self.await_leader()

    def start_members(self) -> None:
        for rm in ("rm1", "rm2"):
            self.start_member(rm, self.rm_kind)

    def start_member(self, rm: str, kind: str, yarn: Settings = {}) -> Daemon:
        own = {"yarn.resourcemanager.ha.id": rm, **yarn}
        conf = self.write_conf(self.dir / rm / "conf", {"yarn-site.xml": own})
        self.rms[rm] = self.daemon(kind, "resourcemanager", rm, conf)
        return self.rms[rm]

    def address_of(self, rm: str, service: str) -> str:
        return str(self.sites["yarn-site.xml"][f"yarn.resourcemanager.{service}.address.{rm}"])

    def web_of(self, rm: str) -> str:
        return f"http://{self.address_of(rm, 'webapp')}"

    def role(self, rm: str) -> str:
        try:
            return str(http(f"{self.web_of(rm)}/ws/v1/cluster/info")["clusterInfo"]["haState"])
        except OSError:
            return "DOWN"

    def await_leader(self, seconds: float = 90) -> str:
        leaders = wait_for("a leader", lambda: [rm for rm in self.rms if self.role(rm) == "ACTIVE"], seconds)
        expect(len(leaders) == 1, "both ResourceManagers are active")
        self.rm, self.web = self.rms[leaders[0]], self.web_of(leaders[0])
        return leaders[0]
