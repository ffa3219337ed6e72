# Bash reads this file whenever a daemon starts. Containers inherit what yarn.nodemanager.env-whitelist names.

# For Spark, MapReduce and other jobs in Java. The daemons need neither.
# export JAVA_HOME=/usr/lib/jvm/default-java
# export HADOOP_HOME=/opt/hadoop

# For `ironwool --daemon`. Under systemd, the units name the account, and the journal has the log.
# A NodeManager that runs containers as their users is started by root: name root for it.
export YARN_RESOURCEMANAGER_USER=ironwool
export YARN_NODEMANAGER_USER=ironwool
export HADOOP_IDENT_STRING=ironwool
export HADOOP_PID_DIR=/var/lib/ironwool
export HADOOP_LOG_DIR=/var/log/ironwool
