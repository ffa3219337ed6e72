<?xml version="1.0"?>
<configuration>
  <property>
    <description>The jobs' file system, such as hdfs://namenode:8020. `ironwool run` needs none.</description>
    <name>fs.defaultFS</name>
    <value>file:///</value>
  </property>
  <property>
    <description>Until this is kerberos, whoever reaches the cluster's ports can run commands on its nodes.</description>
    <name>hadoop.security.authentication</name>
    <value>simple</value>
  </property>
</configuration>
