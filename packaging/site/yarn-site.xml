<?xml version="1.0"?>
<!-- In /usr or /usr/local, share/doc/ironwool/docs/cluster.md describes the set-up, and settings.md every key. -->
<configuration>
  <property>
    <description>The ResourceManager's machine. While it is on loopback, no other machine reaches either daemon.</description>
    <name>yarn.resourcemanager.hostname</name>
    <value>localhost</value>
  </property>
  <property>
    <description>Its state, which must outlive a reboot.</description>
    <name>yarn.resourcemanager.fs.state-store.uri</name>
    <value>/var/lib/ironwool/resourcemanager</value>
  </property>
  <property>
    <description>The disk for the files of `ironwool run`, where there is no HDFS.</description>
    <name>ironwool.resourcemanager.staging.dir</name>
    <value>/var/lib/ironwool</value>
  </property>

  <property>
    <description>A fixed port, for firewalls. The address is also the node's id.</description>
    <name>yarn.nodemanager.address</name>
    <value>${yarn.nodemanager.hostname}:8041</value>
  </property>
  <property>
    <description>Where containers work. Name a folder on each data disk, between commas.</description>
    <name>yarn.nodemanager.local-dirs</name>
    <value>/var/lib/ironwool/local</value>
  </property>
  <property>
    <name>yarn.nodemanager.log-dirs</name>
    <value>/var/log/ironwool/containers</value>
  </property>
  <property>
    <name>yarn.nodemanager.recovery.dir</name>
    <value>/var/lib/ironwool/nodemanager</value>
  </property>
  <property>
    <description>Containers run on while their NodeManager is stopped, and its next start adopts them.</description>
    <name>yarn.nodemanager.recovery.supervised</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.nodemanager.aux-services</name>
    <value>mapreduce_shuffle</value>
  </property>
</configuration>
