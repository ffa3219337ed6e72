<?xml version="1.0"?>
<!-- After a change: ironwool rmadmin -refreshQueues -->
<configuration>
  <property>
    <description>The queues, between commas. Their capacities add up to 100.</description>
    <name>yarn.scheduler.capacity.root.queues</name>
    <value>default</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.default.capacity</name>
    <value>100</value>
  </property>
  <property>
    <description>The share of a queue that masters may take. At the default of 0.1, a small cluster runs few jobs at once.</description>
    <name>yarn.scheduler.capacity.maximum-am-resource-percent</name>
    <value>0.5</value>
  </property>
</configuration>
